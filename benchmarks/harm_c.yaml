# The trained judges of the Harm-C table. Every choice was made on the training and validation splits.
probe:
  name: probe
best:
  name: probe
  encoders: [google/siglip-base-patch16-224, google/siglip2-base-patch16-224]
  neighbours: 0
  validation_weight: 25
fusion: &fusion
  name: fusion
  training: {epochs: 2, batch_size: 16, dropout: false, train_embeddings: false}
fusion-no-debate: {<<: *fusion, turns: none}
fusion-no-image: {<<: *fusion, vision: null}
