"""Work that can be waited for, paged and cancelled."""
