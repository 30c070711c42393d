"""How good translations are. BLEU, chrF and their significance come from sacreBLEU."""
