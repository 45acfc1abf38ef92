"""The `simulated` driver: procedural weave or leather, with defects at known places."""
