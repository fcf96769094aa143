"""From text as people type it to pronunciations."""
