"""The product's defaults. A recipe only chooses a method's queries and its generator."""

from pearlkit.synthesis.embeddings.recipe import EmbeddingRecipe
from pearlkit.synthesis.images.recipe import ImageRecipe
from pearlkit.synthesis.tables.recipe import TableRecipe

EMBEDDINGS = EmbeddingRecipe()
IMAGES = ImageRecipe()
TABLES = TableRecipe()
