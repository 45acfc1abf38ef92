"""The `flawline` command: its subcommands, the demo, and the evaluation pages."""
