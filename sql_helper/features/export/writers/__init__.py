"""Programs that turn rows in COPY's text format into a typed file. The server imports only `order`."""
