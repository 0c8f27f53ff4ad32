"""Everything that is kept on disk: versioned formats, run folders and the journal."""
