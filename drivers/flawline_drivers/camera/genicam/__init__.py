"""The `genicam` driver: any GigE Vision, USB3 Vision or CoaXPress camera, through its GenTL producer."""

import warnings

with warnings.catch_warnings():  # Importing it would turn on every warning in the process.
    import harvesters.core  # noqa: F401
