"""Stored code sets, with their codes and terms."""
