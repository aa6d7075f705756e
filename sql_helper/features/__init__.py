"""What each tool does: plain values in, a reply out."""
