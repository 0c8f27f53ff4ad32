"""Two-sample tests on files. Nothing here is private: it shows real values."""
