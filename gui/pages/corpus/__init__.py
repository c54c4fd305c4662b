"""The Corpus page: searching, filtering, sorting and counting documents."""
