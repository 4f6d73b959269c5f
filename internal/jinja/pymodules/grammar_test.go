package pymodules

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// grammar makes Jinja expressions, many of them wrong on purpose. A rule's
// choices are separated by ¦. «rule» is one of them, and «a..b» a number.
var grammar = map[string]string{
	"case": `«datetime»¦«date»¦«time»¦«delta»¦«reading»¦«reading»¦«reading»¦«parsed»¦«parsed»¦«iso»¦«regex»¦«regex»¦«regex»¦«regex»¦«tools»¦«shape»`,

	"datetime": `datetime(«ymd»)¦datetime(«ymd», «0..24», «0..59»)¦datetime(«ymd», «0..23», «0..59», «0..60», «0..999999»)¦«edge»¦«aware»¦«aware»¦
		(«datetime» + «delta»)¦(«delta» + «datetime»)¦(«datetime» - «delta»)¦«datetime».replace(«change»)¦datetime.combine(«date», «time»)¦
		datetime.fromtimestamp(«stamp»)¦datetime.utcfromtimestamp(«stamp»)¦datetime.fromordinal(«0..3652060»)¦datetime.«limit»`,
	"aware": `datetime(«ymd», «0..23», tzinfo=pytz.FixedOffset(«minutes»))¦«zone».localize(«edge»)¦«zone».localize(«edge», is_dst=«maybe»)¦«zone».localize(datetime(«ymd»))¦
		«datetime».astimezone(«zone»)¦«aware».astimezone(«zone»)¦«datetime».astimezone()¦«zone».normalize(«aware» + «delta»)¦«zone».fromutc(«datetime»)¦
		datetime.fromtimestamp(«stamp», «zone»)¦datetime.strptime('2024-01-02 «offset»', '%Y-%m-%d %z')`,
	"edge":  `datetime(2024, «shift», «0..3», «0..59»)¦datetime(2024, 11, 3, 1, 30, fold=1)`,
	"shift": `3, 10¦11, 3¦3, 31¦10, 27¦4, 7¦10, 6`,
	"ymd":   `«1970..2037», «1..12», «1..28»¦«2020..2024», «1..12», «1..31»¦«2020..2024», «1..12», «1..28»¦«0..10000», «0..13», «0..31»¦«2000..2030», 12, 31¦«2000..2030», 1, 1`,
	"change": `day=«1..31»¦month=«1..12», day=1¦hour=0, minute=0, second=0, microsecond=0¦tzinfo=«zone»¦tzinfo=none¦fold=«0..2»¦«1990..2030»¦
		year='1'¦day=1.0¦day=none`,
	"limit": `min¦max`,
	"maybe": `true¦false¦none`,
	"stamp": `«0..2000000000»¦«0..2000000000».«0..9999999»¦-«0..99».«0..9999999»¦«1730610000..1730620000»¦0.000000«1..9»¦86399.9999999¦17999.9999999¦1e18`,
	"date": `date(«ymd»)¦«datetime».date()¦(«date» + «delta»)¦(«date» - «delta»)¦«date».replace(«change»)¦date.fromtimestamp(«stamp»)¦date.«limit»¦
		date.fromisocalendar(«2015..2030», «0..54», «0..8»)¦date(year=2024, month=«1..12», day=«1..31»)`,
	"time": `time()¦time(«0..24», «0..59»)¦time(«0..23», 0, «0..1», «0..1», «zone», fold=«0..1»)¦«datetime».time()¦«datetime».timetz()¦«time».replace(«change»)¦time.«limit»`,
	"delta": `timedelta(«number»)¦timedelta(«unit»=«number»)¦timedelta(«unit»=«number», «unit»=«number»)¦timedelta(hours=«1..30»)¦(«delta» «sum» «delta»)¦
		(«delta» «product» «number»)¦(«number» «product» «delta»)¦(«delta» % «delta»)¦(-«delta»)¦(«delta»|abs)¦(«datetime» - «datetime»)¦(«date» - «date»)`,
	"unit":    `days¦seconds¦microseconds¦milliseconds¦minutes¦hours¦weeks`,
	"number":  `«0..3»¦«0..400»¦-«0..40»¦«0..9».5¦-«0..9».5¦«0..9».«0..99999999»¦-0.«0..999»¦true¦«0..99999999»`,
	"sum":     `+¦-`,
	"product": `*¦/¦//`,
	"zone":    `pytz.utc¦pytz.timezone('«place»')¦pytz.timezone('«place»')¦pytz.timezone('«place»')¦pytz.FixedOffset(«minutes»)`,
	"place":   `utc¦America/New_York¦US/Pacific¦Europe/London¦Europe/Berlin¦Asia/Kolkata¦Asia/Tokyo¦Australia/Lord_Howe¦America/Sao_Paulo¦Etc/GMT+5¦GMT¦Mars/Base`,
	"minutes": `0¦330¦-«1..1500»`,
	"offset":  `Z¦+0000¦+05:30¦-0800¦-00:00¦+01:02:03¦+010203¦+01¦+2400¦z¦+01:0203`,
	"moment":  `«datetime»¦«datetime»¦«aware»¦«date»¦«time»`,
	"reading": `«moment».«field»¦«moment».«getter»()¦«moment».«getter»()¦«moment».strftime('«directives»')¦«moment».strftime('«directives»')¦«moment»|string¦
		«moment».isoformat(«isoargs»)¦'{:«directives»}'.format(«moment»)¦'{}'.format(«delta»)¦«delta».«field»¦«delta».total_seconds()¦«delta»|string¦
		«delta» «product» «delta»¦«delta» «order» «delta»¦«moment» «order» «moment»¦«aware» «order» «aware»¦«moment» «sum» «any»¦«zone» == «zone»¦«zone»|string¦
		«zone».«field»¦«zone».«zonegetter»(«datetime»)¦«zone».«zonegetter»(none)¦«aware».tzinfo|string¦«date».isocalendar()[«0..3»]¦«date».timetuple().tm_yday¦
		«date».isocalendar().week¦datetime.strftime(«datetime», '%F')¦{«edge»: 1, «edge»: 2, «aware»: 3}¦[«date», «date»]|max¦1 if «delta» else 0¦1 if «time» else 0`,
	"any":        `1¦'a'¦none¦«delta»¦«moment»`,
	"order":      `<¦>=¦==¦!=`,
	"field":      `year¦month¦day¦hour¦minute¦second¦microsecond¦tzinfo¦fold¦days¦seconds¦microseconds¦zone¦resolution`,
	"getter":     `weekday¦isoweekday¦toordinal¦ctime¦isocalendar¦timetuple¦utctimetuple¦timestamp¦isoformat¦«zonegetter»`,
	"zonegetter": `utcoffset¦dst¦tzname`,
	"isoargs":    `' '¦timespec='«timespec»'¦'_', '«timespec»'¦'«timespec»'¦sep='é'`,
	"timespec":   `auto¦hours¦minutes¦seconds¦milliseconds¦microseconds¦days`,
	"directives": `%«letter»¦%«letter» é«directives»¦%-«letter»¦%%«letter»«directives»¦%Y-%m-%dT%H:%M`,
	"letter":     strings.Join(strings.Split("YmdHMSfzZ%aAbBcCDeFgGhIjklnprRtTuUVwWxXysQ", ""), "¦"),

	"parsed": `datetime.strptime(«datetime».strftime('«layout»'), '«same»')¦datetime.strptime(«aware».strftime('«layout»'), '«same»')¦
		datetime.strptime('«digits»«digits»', '%«numeric»%«numeric»')¦datetime.strptime('«digits»«gap»«digits»«gap»«digits»', '%«numeric»«gap»%«numeric»«gap»%«numeric»')¦
		datetime.strptime('«2018..2025» «0..54» «0..7»', '%«week»')¦datetime.strptime('«offset»«digits» uTc', '%z%«numeric» %Z')¦datetime.strptime('2024-2-«1..31»t«0..24» pM', '%Y-%m-%dT%I %p')`,
	"layout":   `%«parsable»«gap»%«parsable»¦%Y«gap»%«parsable»«gap»%«parsable»¦%Y%m%d%H%M%S¦%Y-%m-%dT%H:%M:%S.%f%z¦%d %B %y %I%p`,
	"parsable": `«numeric»¦«numeric»¦a¦A¦b¦B¦p¦z¦Z¦c¦x¦X¦%¦F`,
	"numeric":  `Y¦y¦m¦d¦H¦I¦M¦S¦f¦j¦U¦W¦w¦u`,
	"week":     `Y %U %w¦Y %W %u¦G %V %u¦Y %V %u¦Y %j %w`,
	"gap":      `¦-¦ ¦  `,
	"digits":   `«0..9»¦0«0..9»¦«10..70»¦«100..400»¦«1990..2030»¦ «1..9»`,
	"iso": `date.fromisoformat('«isodate»')¦time.fromisoformat('«isotime»«isozone»')¦datetime.fromisoformat('«isodate»')¦
		datetime.fromisoformat('«isodate»«isogap»«isotime»«isozone»')¦datetime.fromisoformat('«isodate»T«isotime»«isozone»')¦datetime.fromisoformat(«datetime»|string)`,
	"isodate": `2024-0«0..9»-«10..31»¦2024-0«1..9»-«10..28»¦20240«1..9»«10..31»¦2024-W«10..54»-«0..8»¦2020W«10..54»«1..7»¦2024-W«10..54»¦2024-1-2¦2024-0102`,
	"isogap":  `T¦ ¦-¦é¦1¦+`,
	"isotime": `«10..24»¦«10..23»:«10..60»¦«10..23»«10..59»¦10:11:«10..60»¦101112.«0..9999999»¦10:11:12.«0..9999999»¦10:11:12,5¦T10:11¦1:02¦10:1112¦`,
	"isozone": `¦¦«offset»`,

	"regex": `re.«finder»('«pattern»', '«text»'«flags»)¦re.findall('«pattern»', '«text»'«flags»)¦re.split('«pattern»', '«text»'«count»)¦
		re.subn('«pattern»', '«template»«template»', '«text»'«count»)¦re.sub('«pattern»', '<\\g<0>>', '«text»'«flags»)¦re.sub('«pattern»', '{0[0]}!'.format, '«text»')¦
		re.search('(«pattern»)(«pattern»)?', '«text»').«ofmatch»¦re.finditer('«pattern»', '«text»')|list¦re.compile('«pattern»'«flags»)¦
		re.compile('«pattern»').«finder»('«text»', «0..2», «2..6»)¦re.compile('«pattern»'«flags»).«ofpattern»¦re.escape('«noise»«noise»«text»')¦
		re.findall('«noise»«noise»«noise»«noise»', '«text»«noise»«noise»'«flags»)¦re.findall('[«noise»«noise»«noise»]', '«text»«noise»«noise»'«flags»)`,
	"finder":    `search¦match¦fullmatch¦findall`,
	"ofmatch":   `groups()¦groups('-')¦group(«0..3»)¦group(1, 2)¦groupdict()¦span(«0..3»)¦start('n')¦end()¦expand('«template»')¦string¦endpos¦lastindex¦re`,
	"ofpattern": `flags¦groups¦pattern`,
	"flags":     `¦¦¦, flags=re.«flag»¦, flags=re.«flag» + re.«flag»`,
	"flag":      `I¦IGNORECASE¦M¦S¦X¦A¦U`,
	"count":     `¦¦, «0..2»¦, -1¦, re.I`,
	"pattern":   `«branch»¦«branch»¦«branch»¦«branch»|«branch»¦«piece»«branch»¦(?«inline»)«branch»`,
	"inline":    `i¦m¦s¦x¦a¦im`,
	"branch":    `«piece»¦«piece»¦«piece»«piece»¦«anchor»«piece»¦«piece»«anchor»`,
	"piece":     `«atom»¦«atom»¦«atom»«repeat»`,
	"repeat":    `*¦+¦?¦*?¦+?¦??¦{2}¦{,2}¦{1,}¦{1,2}?¦*+¦{0}`,
	"anchor":    `^¦$¦\\b¦\\B¦\\A¦\\Z¦(?=«branch»)¦(?!«atom»)¦(?<=«atom»)¦(?<!«atom»)¦|`,
	"atom": `a¦a¦b¦b¦A¦é¦.¦.¦ ¦\\w¦\\W¦\\d¦\\s¦\\S¦\\n¦[ab]¦[^a]¦[A-Z]¦[^\\W\\d]¦[\\S\\n]¦[^a-zÉ]¦(«branch»)¦(«piece»|«piece»)¦(?:«piece»|«piece»)¦(?P<n>«piece»)¦
		(«atom»)\\1¦(a)?(?(1)b|«atom»)¦(?P<m>.)(?P=m)¦(?i:«piece»)¦(?>«piece»)¦\\x61¦\\141`,
	"noise":    `a¦b¦1¦0¦8¦-¦-¦^¦$¦[¦]¦(¦)¦{¦}¦,¦*¦+¦?¦|¦.¦#¦ ¦:¦\\¦\\¦\\d¦\\W¦\\b¦\\u00e9¦(?¦(?#x)¦&¦~¦\n`,
	"template": `x¦¦\\1¦\\2¦\\g<0>¦\\g<n>¦\\g<1>0¦\\n¦\\\\¦\\0¦\\101¦\\.¦$1¦\\«noise»¦\\x41¦\\q`,
	"text":     `«letters»«letters»¦«letters»«letters»«letters»«letters»¦«letters»«letters»«letters»«letters»«letters»«letters»¦`,
	"letters":  `a¦a¦b¦ab¦aa¦ba¦A¦B¦ ¦\n¦1¦_¦é¦É¦-¦²¦٣¦\u0301¦\x1c¦\u00a0¦😀`,

	"tools": `itertools.islice(«iterator», 30)|list`,
	"iterator": `itertools.count(«number», «number»)¦itertools.count()¦itertools.cycle(«items»)¦itertools.repeat(1)¦itertools.repeat('a', «number»)¦
		itertools.accumulate(«items»)¦itertools.accumulate(«items», '{}{}'.format, initial=0)¦itertools.chain(«items», «iterator»)¦itertools.compress(«iterator», «items»)¦
		itertools.islice(«iterator», «0..4», «0..9», «0..3»)¦itertools.islice(«items», «0..2», none)¦itertools.starmap(timedelta, itertools.product(«items», «items»))¦
		itertools.chain(*itertools.tee(«items», «0..3»))¦itertools.zip_longest(«items», «items», fillvalue=«0..1»)¦itertools.product(«items», repeat=«0..3»)¦
		itertools.permutations(«items»)¦itertools.permutations(«items», «0..5»)¦itertools.combinations(«items», «0..5»)¦itertools.combinations_with_replacement(«items», «0..3»)`,
	"items": `[]¦[1]¦'abc'¦range(«0..5»)¦(0, 1.5, 2)¦{'k': 1}¦1`,

	"shape":  `«object».«member» is defined¦«object» is «test»¦re.I is iterable¦re.«flag»¦re.«flag»|int¦«object»|int¦«object»|float¦«object»|length¦«object»|tojson¦«object» == «object»¦«object»|string`,
	"object": `modules¦modules.datetime¦pytz¦re¦datetime¦date¦time¦timedelta¦«moment»¦«delta»¦«zone»¦re.compile('a')¦re.match('a', 'a')¦«date».isocalendar()`,
	"member": `«field»¦«getter»¦UTC¦timezone¦now¦today¦min¦items¦get¦localize¦fromutc¦group¦error¦match¦count¦date¦combine¦nothing`,
	"test":   `string¦number¦mapping¦iterable¦sequence¦callable¦integer`,
}

// generate expands a rule. «same» repeats the last «layout».
func generate(random *rand.Rand, rule string, layout *string) string {
	var low, high int
	if n, _ := fmt.Sscanf(rule, "%d..%d", &low, &high); n == 2 {
		return fmt.Sprint(low + random.IntN(high-low+1))
	}
	if rule == "same" {
		return *layout
	}
	choices := strings.Split(grammar[rule], "¦")
	var out strings.Builder
	for rest := strings.TrimLeft(choices[random.IntN(len(choices))], "\n\t"); rest != ""; {
		var text, inner string
		text, rest, _ = strings.Cut(rest, "«")
		out.WriteString(text)
		inner, rest, _ = strings.Cut(rest, "»")
		if inner != "" {
			out.WriteString(generate(random, inner, layout))
		}
	}
	if rule == "layout" {
		*layout = out.String()
	}
	return out.String()
}

// expressions returns so many distinct cases, the same for the same seed.
func expressions(seed uint64, count int) []string {
	random, seen := rand.New(rand.NewPCG(seed, 0)), map[string]bool{}
	var cases []string
	for len(cases) < count {
		if expression := generate(random, "case", new(string)); len(expression) < 300 && !seen[expression] {
			cases, seen[expression] = append(cases, expression), true
		}
	}
	return cases
}
