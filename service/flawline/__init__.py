"""The inspection service: command line, config, processes, store and operator page."""
