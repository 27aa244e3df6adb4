"""Text encoders and rerankers, and the models that they run on."""
