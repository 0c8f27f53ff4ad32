"""The method for embeddings."""
