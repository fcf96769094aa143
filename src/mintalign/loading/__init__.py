"""From a folder or archive to a model or lexicon. No code past here knows the toolkit."""
