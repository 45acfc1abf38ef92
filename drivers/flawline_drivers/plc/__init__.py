"""PLCs. See docs/plc.md."""
