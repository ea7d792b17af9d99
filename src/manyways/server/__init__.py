"""The HTTP server: DeepL's and LibreTranslate's routes, and a page, over batched translators."""
