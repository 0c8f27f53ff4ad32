"""Share data without giving away what must stay private."""
