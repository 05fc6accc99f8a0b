task: hateful-meme
input: {images: false}
explainer:
  name: writer
  model: google/flan-t5-small
  neighbours: 0
  training: {epochs: 3, batch_size: 16, learning_rate: 0.001, warmup: 0.05, dropout: false, train_embeddings: false}
