"""A bank's tickets, made up. Those to test on share few words with those to learn from."""

DESCRIPTIONS = {
    "card_lost": "My card is lost or stolen",
    "refund": "I want my money back for a purchase",
    "sign_in": "I cannot log in to my account",
}
TAUGHT = [
    ("Somebody stole my wallet with the card in it", "card_lost"),
    ("Please refund this order", "refund"),
    ("My password does not work", "sign_in"),
]
UNSEEN = [
    ("A pickpocket took my Visa", "card_lost"),
    ("Can the shop reimburse what was paid?", "refund"),
    ("Locked out, login keeps failing", "sign_in"),
]
EMBED = {"embed": ["text"]}
