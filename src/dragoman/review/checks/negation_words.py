"""The words that negate, in each language whose false marks have been measured.

Each pattern is a list of alternatives for whole words in lower case, with ' as the apostrophe. White space only
separates the alternatives, and an underscore stands for the space within a phrase.
"""

from typing import NamedTuple


class NegationWords(NamedTuple):
    """At each place in a text, the first of these patterns that matches decides."""

    idioms: str  # Phrases that have a firm word, but may be translated without one, as "no later than" may.
    firm: str  # A translation nearly always has some negative word for each of these.
    loose: str  # These may stand for a negation of the other side, but a translation can do without them.
    has_concord: bool = False  # Several firm words in a clause make one negation, as in "no vino nunca nadie".


_ENGLISH = NegationWords(
    idioms=r"""
        not_(?:only|just|least|to_mention|until|long|far|a_few|unlike|even_if) (?:or|if|why)_not(?=[,.?!;]|$)
        whether_or_not (?:no|not)_(?:later|earlier|sooner|more|less|fewer|greater|longer_than)
        (?:not|n't|cannot)_(?:be_)?(?:exceed\w*|more_than|less_than)
        (?:no|without(?:_a)?)_(?:doubt|matter|wonder|delay|further|fail|question) no(?=\.?\s?\d)
        nothing_(?:but|more|less|short|other) (?:for|if)_nothing none_(?:other|the)
        can(?:not|'t)_(?:help|wait)
        why_(?:\w+n't|not) (?<=,\s)\w+n't_\w+(?=\?) no(?=[,.!])
    """,
    firm=r"""
        not no never neither none nothing nobody nowhere cannot \w+n't without unless
        un(?!der|ter|i[ftvoq]|expected|limited|fortunate|employ|doubted|believ|set|pack|lock|load|mount|link|fold|veil
            |cover|leash|precedent|wrap|do|vers|anim|ear|rav|avoid)[a-z]{2,}(?:ed|able|ful|ary|al|ant|ous|ive)
        un(?:able|likely|friendly|known|happy|fair|just|safe|clear|true|aware|willing\w*|sure|wise|kind
            |seen|paid|fit|certain|healthy)
        im(?:possible|polite|patient|moral|probable|proper|perfect|mature) il(?:legal|literate|logical)
        in(?:valid|correct|visible|capable|sufficient|adequate|active|eligible|complete|compatible|consistent
            |accurate|appropriate|accessible|effective|efficient|experienced|secure|direct|formal)
        ir(?:relevant|regular|responsible|rational)
        dis(?:agree[ds]?|like[ds]?|honest|loyal|satisfied|interested|obey\w*|approv\w+)
        (?:use|meaning|harm|point|help|hope|worth)less
    """,
    loose=r"""
        nor non non\w{4,} \w{3,}less(?:ly|ness)? un(?!der|it|ion|ivers|ique|iform|cle)\w{2,} mal(?:form|func)\w+
        dis(?:a(?!st)|bel|co[mn]|cour|cred|h[oe]|int|l|o|pro|qual|r[ee]|sat|sim|trust)\w+ mis(?:match|und|tr)\w+
        i[nmlr]\w+[ai]b(?:le|ly|ility) in(?:a[cdt]|dir|co(?:mp|ns|nv|rr|h)|de[fcp]|eq|ex|fin|just|suff|tol|val)\w+
        im(?:par|pat)\w+ irre\w+ ille\w+ fail\w* refus\w+ den(?:y|ie|ia)\w* reject\w* declin\w+ lack\w* absen\w+ missing
        prohibit\w* forb[ia]d\w* ban(?:s|ned)? prevent(?:s|ed|ing)? avoid\w* ignor\w+ omit\w* exclud\w+ exempt except
        stop ceas\w+ oppos\w+ refrain\w* skip\w* suppress\w* hardly barely scarcely rarely seldom until yet
        rather other_than (?:any|every)\w+_but out_of far_from regardless free wrong\w* bad false empty void zero
        too_\w+_to deprecated
    """,
)
_GERMAN = NegationWords(
    idioms=r"""
        nicht_(?:nur|zuletzt|wahr|allein|selten|lange|allzu|wenige|(?:mehr|weniger|später|früher)_als)
        (?:oder|warum)_nicht(?=[,.?!;]|$)
        (?:ohne|kein\w*)_(?:zweifel|wunder|frage|weiteres) nichts_(?:als|anderes|weiter)
    """,
    firm=r"""
        nichts? kein\w* nie niemals niemand\w* nirgend\w* weder ohne es_sei_denn
        un(?:möglich|bekannt|gültig|glücklich|fähig|nötig|wahrscheinlich|zufrieden|sichtbar|zulässig|gerecht
            |höflich|freundlich|wichtig|verändert|vollständig|klar)(?:e[mnrs]?)?
    """,
    loose=r"""
        (?:be|ver)?un(?!te[rn]|s\b|ser|d\b|ion|ivers|iform|garn|f[aä]ll|gefähr|bedingt)\w{3,} nicht\w+ nein
        \w{3,}(?:los|frei|widrig)(?:e[mnrs]?|igkeit)? miss(?!ion)\w+ fehl(?!er[ns]?\b)\w* de(?:akt|sin)\w+
        i[nlr](?:akt|kom|kons|korr|dir|dis|eff|offi|stab|tol|leg|rel|reg|rat|forme)\w+ (?:ge|ver)?weiger\w+
        ab(?:ge)?lehn\w+ lehn\w+ leugn\w+ bestr[ei]+t\w+ widerspr\w+ verb[oi]e?t\w* untersag\w+ verhinder\w+
        verm[ei]+d\w+ verzicht\w* ignorier\w+ (?:ge)?scheiter\w+ vers[äa][ug]\w+ mangel\w* abwesen\w+
        ausgeschlossen\w* ausgenommen außer außerstande auf(?:ge|zu)?hör\w+ kaum selten wenig(?:er)? erst (?:an)?statt
        egal falsch\w* leer\w* null umsonst vergeblich\w* nur(?:_dann)?,?_wenn höchstens sofern eindeutig\w*
    """,
)
# A lone "ne", as in "avant qu'il ne pleuve", negates nothing. With "que" it is loose, as it may stand for "not until".
_FRENCH = NegationWords(
    idioms=r"""
        non_(?:seulement|loin|plus) pas_(?:seulement|mal|à_pas) ou_non (?:ou|pourquoi)_pas(?=\s?[,.?!;]|$)
        n'est-ce_pas sans_(?:doute|délai|cesse|tarder|empattement)
        (?:un|le|les|des|du|premiers?|grands?|faux)_pas non(?=[,.!])
        (?:à|si|que)_jamais (?:pour|de)_rien rien_que
        (?:ne_|n')(?:peu\w+_|doi\w+_)?(?:dépass|exc[éè]d)\w+(?:_pas)?
    """,
    firm=r"""
        (?:ne_|n')(?:[\w'-]+_){0,3}?(?:pas|plus|jamais|rien|aucune?|(?<!une_)(?<!la_)personne|guère
            |point|nullement|ni)
        ne_(?:peut|peuvent|pouvant|pourra\w*|saurai\w+)(?![^,;.]{0,200}\bqu[e'])
        (?:aucune?|nul|personne(?<!\w\spersonne)|rien)_(?:ne\b|n')
        pas jamais rien aucune? sans non il_est_interdit
        impossibles? inconnue?s? invalides? incapables? incorrecte?s? inutiles? invisibles?
    """,
    loose=r"""
        (?:ne_|n')(?=[^,;.]{0,200}\b(?:qu[e']|pas|plus|ni|jamais|rien|aucune?)\b)
        (?:ne_|n')(?:\w+_)?(?:pu|p[eo]u\w+|puis\w*)
        ni nul\w* aucun\w+ personne(?=[.!?]) sauf sinon à_moins faute défaut contraire anorma\w+
        i[nmlr](?!fla)\w+[ai]b(?:les?|lement|ilité) mal(?!ad|gr)\w* mé(?:con|fi|pr|sen)\w+ dés(?!ign|ir|orm|ert)\w+
        dé(?:plai|fav|loy|rais)\w+ il(?:l[éi])\w+ irr\w+ im(?:pr[éo][vpcdb]|par[ft]|pay|pol|pat|mor|puis|pun|pop)\w+
        in(?:[aeéhou]|suff|just|dé[pfts]|dir|dis|cert|comp|con|corr|chang|coh|cap|val|vol|sat|stab|séc|formel)\w+
        interdi\w+ refus\w* rejet[téez]\w* ni(?:e|é|er|ent) démen\w+ manqu\w+ absen\w+ échecs? échou\w+ omet\w* omis\w*
        empêch\w+ évit\w+ ignor\w+ exclu(?!siv)\w* exemptée?s? exempte?s?_d[e'] que_(?:si|s'|lorsqu[e'])
        except\w+ cess[eé]\w* oppos\w+ abst[ei]\w+ dépourvu\w*
        peu à_peine rarement au_plus autres?_qu[e'] faux fauss\w+ mauvais\w* erron\w+ vides? gratuit\w* vain\w*
    """,
    has_concord=True,
)
_SPANISH = NegationWords(
    idioms=r"no_(?:s[oó]lo|obstante|más|menos) o_no sin_(?:embargo|duda|demora) no(?=[,.!?])",
    firm=r"no ni nunca jamás nadie ning[uú]n[oa]?s? sin tampoco imposibles?",
    loose=r"""
        nada salvo excepto menos des(?!de\b|pu[eé]s|cri|tin|arr|ea)\w{3,} dis(?:conf|gus|cre)\w+ mal\w*
        i[nmlr]\w+[ai]bles? in(?:[aeoúu]|v[aá]l|corr|comp|con|suf|just|dep|def|dir|cap|seg|fel|nec|ciert)\w+
        i(?:leg|lim|líc|rre|mpre|mpro)\w+ fall\w+ falt\w+ fracas\w+ err[oó]\w+ prohib\w+ rechaz\w+ (?:de)?ni?eg\w+
        evit\w+ impid\w+ imped\w+ ignor\w+ omit\w+ exclu\w+ care[cz]\w+ ausen\w+ dej\w+_de apenas poc[oa]s? s[oó]lo
        fals[oa]s? vací[oa]s? nul[oa]s? libres? fuera contra en_(?:vez|lugar)
    """,
    has_concord=True,
)
_ITALIAN = NegationWords(
    idioms=r"non_(?:solo|soltanto|appena|oltre) o_(?:no|meno) senza_dubbio finché_non",
    firm=r"non né nessun\w* senza neanche nemmeno neppure impossibil[ei]",
    loose=r"""
        no mai niente nulla? nullo salvo tranne eccetto meno dis(?!c|p[ol]|t[ar])\w{3,} mal\w*
        s(?:conosc|bagl|con|fav|fort|grad|lea|mont|blocc)\w+ i[nmlr]\w+[ai]bil[ei]
        in(?:[aeou]|val|corr|comp|con|coe|suff|giust|dip|def|dir|cap|sic|fel|cert)\w+ i(?:lle|lli|rre|mpre|mpro)\w+
        ignot[oaie] fall\w+ manc\w+ err[oa]\w+ viet\w+ proib\w+ rifiut\w+ neg[ah]\w* evit\w+ imped\w+ ignor\w+
        omett\w+ omess\w esclu\w+ priv[oaie] assen\w+ appena poc[oa] poch[ie] solo fals[oaie] vuot[oaie] liber[oaie]
        fuori contro invece
    """,
    has_concord=True,
)
_PORTUGUESE = NegationWords(
    idioms=r"não_(?:só|apenas|obstante) ou_não sem_dúvida não(?=[,.!?])",
    firm=r"não nem nunca jamais ninguém nenhum\w* sem impossíve(?:l|is)",
    loose=r"""
        nada salvo exce[p]?to menos des(?!de\b|cri|t[aei]|env|ej|s[ae])\w{3,} dis(?:cord|pens)\w+ mal\w* maus? más?
        i[nmlr]\w+[áí]ve(?:l|is) in(?:[aeoúu]|v[aá]l|corr|comp|con|suf|just|dep|def|dir|dis|cap|seg|fel|cert)\w+
        i(?:leg|lim|líc|rre|mpre|mpró)\w+ falh\w+ falt\w+ err[oa]\w* proib\w+ rejeit\w+ recus\w+ neg[ao]\w* evit\w+
        imped\w+ ignor\w+ omit\w+ exclu\w+ care[cç]\w+ ausen\w+ deix\w+_de apenas pouc[oa]s? só somente fals[oa]s?
        vazi[oa]s? nul[oa]s? livres? fora contra em_vez
    """,
    has_concord=True,
)
_ROMANIAN = NegationWords(
    idioms=r"nu_(?:numai|doar|mai_(?:târziu|mult|puțin)) sau_nu fără_îndoială nu(?=[,.!?])",
    firm=r"nu n(?=-) nici\w* nimic nimeni fără imposibil\w*",
    loose=r"""
        ne(?!cesa|cesi|voi|goci|w|t\b)\w{4,} non\w* de[zs](?!pre|chi|cri|tin|volt|car)\w{3,} dis(?:pl|pre)\w+
        i[nmlr]\w+[ai]bil\w* in(?:[aeou]|val|cor|comp|con|suf|just|dep|def|dir|dis|cap|cert)\w+ i(?:leg|rel|mor)\w+
        e[șş]u\w+ e[șş]ec\w* lips\w+ eroare eron\w+ gre[șş]\w+ interzi\w+ refuz\w* respin\w+ neg[aă]\w* evit\w+
        împiedic\w+ ignor\w+ omi[ts]\w* exclu\w+ excep\w+ absen\w+ abia pu[țţ]in\w* doar numai decât fals\w*
        go[al]+[ăe]? nul[ăe]? liber\w* afar[aă] împotriv\w+ în_loc rău
    """,
    has_concord=True,
)
_DUTCH = NegationWords(
    idioms=r"niet_(?:alleen|(?:meer|minder|later)_dan) of_niet al_dan_niet zonder_twijfel",
    firm=r"niets? geen nooit niemand nergens noch zonder tenzij on(?:mogelijk|bekend|geldig)e?",
    loose=r"""
        on(?!der|s\b|ze\b|t[vwhdsl]|line)\w{3,} nee niks \w{3,}(?:loos|loze|vrij) mis\w+ \w*fout\w* ontbr\w+ ontken\w+
        i[nlr](?:act|comp|cons|corr|dir|eff|leg|rel)\w+ (?:ge)?weiger\w* verb[oi]e?d\w* voork[o]+m\w* verm[eij]+d\w*
        (?:ge)?ne[g]e+r\w* (?:ge)?faal\w* uit(?:ge)?s(?:chakel|l[uo]i?t)\w* behalve buiten tegen nauwelijks zelden
        weinig alleen slechts pas verkeerd\w* slecht\w* le[e]?ge? nul in_plaats afwezig\w* gebrek\w*
    """,
)
_RUSSIAN = NegationWords(
    idioms=r"не_(?:только|более|менее|позднее|позже|раз) пока_не или_нет тем_не_менее нет(?=[,!])",
    firm=r"не нет ни нельзя без никогда никто ничего ник[ао]\w+ невозможн\w+",
    loose=r"""
        не(?!котор|скольк|обходим|дел[яиюеь]\b|го\b|[её]\b|му\b|[йм]\b)\w{2,} ни[чг]\w+ бе[зс]\w{3,} отсутств\w+
        ошиб\w+ сбо[йяе]\w* запре[тщ]\w* отказ\w* отклон\w+ отриц\w+ отключ\w+ выключ\w+ отмен\w+ избе[гж]\w+
        предотвра\w+ игнорир\w+ пропу[сщ]\w+ исключ\w+ кроме вне против вместо едва редко мало только лишь ложн\w+
        пуст\w+ плох\w+ нул\w+
    """,
    has_concord=True,
)
_KOREAN = NegationWords(
    idioms=r"""
        \w*(?:틀림|끊임|상관|관계|어김)없\w* 수밖에_없\w* \w*뿐만?_아니라 아니면 \w*[으하]면_안_[되돼된됩]\w*
        \w*밖에_(?:\w+_)?(?:없|안|않|못)\w* 아니[요오]?(?=[,.!])
    """,
    firm=r"""
        \w*(?:않|없(?!애)|아니(?!아)|아닙|아닌|아님|아냐|아닐)\w* 안 (?!잘)\w*못\w* 안[되돼된됩됨]\w*
        \w+지는?_?[마말](?![지하해했])\w*
    """,
    loose=r"""
        모[르른릅름를]\w* 몰[라랐]\w* 싫\w* 잘못\w* [불부무비미][가-힣]+ 실패\w* 금지\w* 거[부절]\w* 제외\w* 반대\w*
        틀[리린렸려]\w* 안(?![녕전내에정의으])\w+ 다[르른름릅]\w*
        그만\w* 말고 아무\w* 절대\w* 전혀 별로 거의 방지\w* 생략\w* 해제\w* 오류\w*
    """,
    has_concord=True,
)

NEGATION_WORDS = {
    "de": _GERMAN,
    "en": _ENGLISH,
    "es": _SPANISH,
    "fr": _FRENCH,
    "it": _ITALIAN,
    "ko": _KOREAN,
    "nl": _DUTCH,
    "pt": _PORTUGUESE,
    "ro": _ROMANIAN,
    "ru": _RUSSIAN,
}
