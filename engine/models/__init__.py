"""Running sentence encoders, language models and boosted trees."""
