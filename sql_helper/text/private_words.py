"""The words by which a name suggests a secret or personal data. They are as `words.split` gives them."""

import re

from sql_helper.text import words


def _words(text: str) -> frozenset[str]:
    return frozenset(words.split(text))


# These are sought in a name's words run together, so they must be no part of an innocent word.
SECRET_PARTS = re.compile(
    "passw|passphrase|passcode|secret|token|credential|apikey|privatekey|encrypted|cipher"
    "|motdepasse|kennwort|contrasena|wachtwoord|losenord|salasana|парол|密码|密碼|密钥|口令|パスワード|비밀"
)
SECRET = _words("""
    pass pwd pw hash hashed digest salt nonce otp totp pin jwt bearer cookie signature dsn authorization
    ssn nin nino cpf dni bsn cvv cvc iban passport mdp senha haslo sifre
""")
SECRET_PHRASES = re.compile(
    r"\b(api|access|private|signing|encryption|license|licence|ssh|auth|session|stripe|master) key\b"
    r"|\b(recovery|backup|reset|verification|confirmation|security|access|auth|invite|mfa) (code|answer)\b"
    r"|\b(card|account|routing|security|cc) (number|no|num)\b"
    r"|\b(session|tax|national) id\b"
    r"|\bconnection string\b"
    r"|\bcredit card$"
)
# In a table of secrets, these say nothing of the secret itself.
ABOUT_A_SECRET = _words("status state type kind scope provider name label at on date")
# A table of names and values has passwords among them.
SETTINGS = _words("setting config configuration option parameter param env variable property kv")
SETTING_VALUES = _words("value val data content")

CONTACT = _words("""
    email mail phone telephone tel mobile cell fax address addr street ip
    courriel adresse rue telefon telefono telefone handy strasse direccion correo endereco indirizzo телефон адрес
    手机 电话 邮箱 地址 電話 住所
""")
PERSONAL = _words("""
    dob born salary wage compensation income login maiden zip postcode postal lat latitude lon lng longitude
    diagnosis religion ethnicity race disability
    prenom naissance salaire vorname nachname geburtsdatum gehalt apellido nacimiento salario sobrenome cognome
    фамилия 姓名 生日 身份 工资 氏名
""")
PERSONAL_PARTS = re.compile(
    r"(first|last|full|given|family|middle|sur|fore|nick|user)name"
    r"|^birth|birth$|email|phone(no|number)?$"
    r"|(base|gross|net|annual|hourly)pay|last(4|four)"
)
PEOPLE = _words("""
    person user customer client contact member employee staff patient student guest lead candidate applicant profile
    holder recipient owner utilisateur employe personne kunde benutzer mitarbeiter usuario cliente empleado
""")
NAME = _words("name nom nombre nome naam")
