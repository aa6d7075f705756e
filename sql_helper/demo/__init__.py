"""A throwaway sample database and a tour of it."""
