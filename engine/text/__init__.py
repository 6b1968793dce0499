"""Words: folding, stemming and spelling."""
