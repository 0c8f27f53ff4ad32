"""People with several rows, in one table or in several that their keys link."""
