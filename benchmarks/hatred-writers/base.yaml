task: hateful-meme
input: {images: false}
explainer:
  name: writer
  model: google/flan-t5-base
  neighbours: 0
  training: {epochs: 1, batch_size: 16, learning_rate: 0.0005, warmup: 0.05, dropout: false, train_embeddings: false}
