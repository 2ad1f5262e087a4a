"""Languages, as Telegram's codes."""

from django.conf.locale import LANG_INFO

from messaging.audience import values

#: ISO 639-1, then its ISO 639-2 spellings.
_ISO_639_2 = """
af afr,am amh,ar ara,az aze,be bel,bg bul,bn ben,bs bos,ca cat,cs ces cze,cy cym wel,da dan,
de deu ger,el ell gre,en eng,eo epo,es spa,et est,eu eus baq,fa fas per,fi fin,fr fra fre,ga gle,
gl glg,gu guj,ha hau,he heb,hi hin,hr hrv,ht hat,hu hun,hy hye arm,id ind,ig ibo,is isl ice,it ita,
ja jpn,jv jav,ka kat geo,kk kaz,km khm,kn kan,ko kor,ku kur,ky kir,lg lug,ln lin,lo lao,lt lit,
lv lav,mg mlg,mk mkd mac,ml mal,mn mon,mr mar,ms msa may,mt mlt,my mya bur,nb nob,ne nep,nl nld dut,
nn nno,no nor,ny nya,om orm,or ori,pa pan,pl pol,ps pus,pt por,qu que,rn run,ro ron rum,ru rus,
rw kin,sd snd,si sin,sk slk slo,sl slv,sn sna,so som,sq sqi alb,sr srp,sv swe,sw swa,ta tam,te tel,
tg tgk,th tha,ti tir,tk tuk,tl tgl,tr tur,tt tat,ug uig,uk ukr,ur urd,uz uzb,vi vie,wo wol,xh xho,
yo yor,zh zho chi,zu zul
"""
_LONG_CODES = {
    long: codes[0] for codes in map(str.split, _ISO_639_2.split(",")) for long in codes[1:]
}
_NAMES = {"chinese": "zh", "inglés": "en", "ruso": "ru"} | {
    str(info.get(name)).lower(): code
    for code, info in LANG_INFO.items()
    for name in ("name", "name_local")
    if name in info
}


def parse(cell: str) -> str:
    if named := _NAMES.get(cell.lower()):
        return named
    language, dash, region = values.language(cell).partition("-")
    return _LONG_CODES.get(language, language) + dash + region
