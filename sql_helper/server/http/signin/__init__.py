"""Team sign-in: this server as an OAuth resource server. The team's own provider issues the tokens."""
