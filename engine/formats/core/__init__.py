"""The format interface and the pipeline around it: file discovery, options, limits, reading, previews and writing."""
