"""Measuring codes and their evidence: against gold, against another set, or alone."""
