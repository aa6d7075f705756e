"""The protocol: tools, transports and the state behind them."""
