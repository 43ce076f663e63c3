"""How alike speakers are (`kernel`, `ivectors`), and which of their data to transfer (`selection`)."""
