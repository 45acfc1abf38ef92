"""The `genicam` driver: any GigE Vision, USB3 Vision or CoaXPress camera, through its GenTL producer."""
