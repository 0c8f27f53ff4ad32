"""Private synthesis: rows → curator ║ measurements → generator → samples."""
