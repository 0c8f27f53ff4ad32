"""Pictures of results. Nothing is computed here."""
