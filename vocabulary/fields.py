"""The fields of a test, named the same in files, SQL, Python and options.

The reader, the options, dbt, the model's inputs and the captions derive from this table.
"""

from dataclasses import dataclass
from typing import Literal

from cyclewise.vocabulary.units import usual_unit

Role = Literal["identity", "load", "condition", "property", "outcome"]
ROOM_TEMPERATURE_C = 20.0


@dataclass(frozen=True)
class Field:
    """One column of the table `tests`.

    A condition is chosen for a test, and a property belongs to the heat that was tested. Outcomes
    are never features. A number has a `dimension`, a key of `UNITS`. `headers` and `symbols`
    are patterns for a header in lower case, its words joined. A symbol can mean other things
    (N is also nitrogen), so it gives way to a name. A test that gives no value is taken to have
    had the `ordinary` one. A value outside `plausible` is a slip of a unit or of a digit.
    A field with `sources` is a closed list that `words.with_words` fills from those texts.
    Without `words`, a field is called by its name, less the unit that ends it.
    """

    name: str
    role: Role
    description: str
    dimension: str | None = None
    caption: str = "{}"
    choices: tuple[str, ...] = ()
    headers: str = ""
    symbols: str = ""
    words: str = ""
    ordinary: float | str | None = None
    plausible: tuple[float, float] | None = None
    sources: tuple[str, ...] = ()
    is_flag: bool = False

    @property
    def type(self) -> type:
        return float if self.dimension else bool if self.is_flag else str

    @property
    def unit(self) -> str:
        name = usual_unit(self.dimension).name if self.dimension else ""
        return {"-": "", "percent": "%"}.get(name, name)


ID = "(?:id|no|nr|number|name|label|code)"
STRAIN, STRESS = "(?:strain|dehnungs?|(?:ε|eps|epsilon)(?:t|tot)?)", "(?:stress|spannungs?|σ|sigma)"
FORCE, MOMENT = "(?:force|kraft)", "(?:torque|(?:bending|dreh|biege|torsions?)?moment(?:en)?)"
AMPLITUDE = "(?:a|amp|ampl|amplitude)"
PLASTIC = "(?:(?:plastic|inelastic)strain|ε(?:p|pl|in))"
END = "(?:failure|fracture|rupture|fail|break)"
LIFE = (
    f"(?:(?:number|no|n|num|nb)?cycles?(?:count|number)?{END}?(?:life)?|(?:[lh]cf)?life(?:time)?"
    f"|nf|n{END})"
)
_STRENGTH = "(?:strength|stress)"
_OF_SPECIMEN = "(?:bar|gauge|gage|specimen|sample|plate|sheet|wall)?"

_FIELDS = (
    Field(
        "specimen",
        "identity",
        "The lab's label. Replicates may share one.",
        headers=f"(?:specimen|sample|coupon|spec|proben?){ID}?",
        symbols=f"(?:sl|serial|s)?{ID}",
    ),
    Field(
        "material",
        "identity",
        "What was tested.",
        headers=f"(?:materials?|werkstoff|mat[ée]riau)(?:{ID}|type|designation)?",
        symbols=f"(?:alloy|steel|superalloy|grade|legierung)(?:{ID}|grade|type|designation)?"
        "|materialgrade|(?:base|parent)(?:material|metal)|composition|laminate|type",
    ),
    Field(
        "campaign",
        "identity",
        "One lab's test programme, or one paper.",
        headers=f"campaign{ID}?",
    ),
    Field(
        "control",
        "load",
        "The amplitude that the rig held: strain, stress, force or moment. Another is an outcome.",
        choices=("strain", "stress", "force", "moment"),
        headers="(?:load)?control(?:mode|type)?",
    ),
    Field(
        "strain_amplitude",
        "load",
        "Half the total strain range, as a fraction.",
        "strain",
        headers=f"{STRAIN}{AMPLITUDE}t?|(?:amplitude|alternating){STRAIN}"
        f"|(?:δ|delta)(?:{STRAIN}|et?)/2",
        symbols="et?a",
        plausible=(0.00005, 0.2),
    ),
    Field(
        "stress_amplitude_mpa",
        "load",
        "Half the stress range, in MPa.",
        "stress",
        headers=f"{STRESS}(?:{AMPLITUDE}|alt)|(?:amplitude|alternating){STRESS}"
        f"|(?:δ|delta)(?:{STRESS}|s)/2",
        symbols="sa|samp|salt",
        plausible=(1, 3000),
    ),
    Field(
        "force_amplitude_kn",
        "load",
        "Half the force range on a part that has no section, in kN.",
        "force",
        headers=f"{FORCE}{AMPLITUDE}|(?:amplitude|alternating){FORCE}|(?:δ|delta)[fp]/2",
        plausible=(1e-4, 1e5),
    ),
    Field(
        "moment_amplitude_nm",
        "load",
        "Half the range of the torque or bending moment on a part, in N·m.",
        "moment",
        headers=f"{MOMENT}{AMPLITUDE}|(?:amplitude|alternating){MOMENT}|(?:δ|delta)m/2",
        plausible=(1e-4, 1e8),
    ),
    Field(
        "cycles",
        "outcome",
        "Full cycles. A lower bound on life for a run-out.",
        "life",
        headers=f"{LIFE}|(?:last|schwing)spiel(?:zahl|e)|lastwechsel|zyklen",
        symbols="n",
        plausible=(0.25, 1e11),
    ),
    Field(
        "runout",
        "outcome",
        "True if the test stopped unbroken.",
        headers="(?:is)?(?:runouts?|(?:right)?censored|survived|suspended|unbroken|durchläufer|r/?o"
        "|stopped|no(?:t)?(?:failure|failed|broken)|(?:kein|ohne)bruch)(?:flag|y/n|yes/no)?",
        is_flag=True,
    ),
    Field(
        "temperature_c",
        "condition",
        "Test temperature, in °C.",
        "temperature",
        "{:g} °C",
        headers="(?:furnace|chamber|specimen|set|setpoint|service|operating|prüf)?"
        "(?:temp|temp[eé]rature?)",
        symbols="t",
        ordinary=ROOM_TEMPERATURE_C,
    ),
    Field(
        "load_ratio",
        "condition",
        "Minimum over maximum stress, R. It is -inf from zero to compression.",
        "number",
        "R {:g}",
        headers="(?:load|stress|r)ratio|rvalue|rσ|(?:σ|s)min/(?:σ|s)max|(?:spannungs|r)verhältnis",
        symbols="r",
        words="load ratio R",
        ordinary=-1.0,
    ),
    Field(
        "frequency_hz",
        "condition",
        "Cycles per second.",
        "frequency",
        "{:g} Hz",
        headers="(?:load(?:ing)?|cyclic|prüf)?freq(?:uency|uenz)?",
        symbols="f",
    ),
    Field(
        "slenderness",
        "condition",
        "Unsupported length over diameter, L/d.",
        "number",
        "L/d {:g}",
        headers="slenderness(?:ratio)?|[ls]/db?(?:ratio)?",
        symbols="λ",
        words="slenderness L/d",
    ),
    Field(
        "diameter_mm",
        "property",
        "Diameter, in mm.",
        "length",
        "d {:g} mm",
        headers=f"{_OF_SPECIMEN}(?:diameter|diam?)|ø|⌀|durchmesser",
        symbols="d[b0]?|φ",
    ),
    Field(
        "yield_strength_mpa",
        "property",
        "Yield or 0.2% proof strength fy, in MPa.",
        "stress",
        "fy {:g} MPa",
        headers=f"(?:02%?)?(?:offset|tensile)?(?:yield{_STRENGTH}?|proof{_STRENGTH}|t?ys)(?:02%?)?"
        "|fy|rp02|re[hl]|σy|σys|σ02|sy|streckgrenze",
        plausible=(5, 10_000),
    ),
    Field(
        "tensile_strength_mpa",
        "property",
        "Tensile strength fu, in MPa.",
        "stress",
        "fu {:g} MPa",
        headers=f"ultimate(?:tensile)?{_STRENGTH}|tensilestrength|fu|rm|(?:tensile)?uts|ts"
        "|σu|σuts|σb|su|zugfestigkeit",
        plausible=(5, 10_000),
    ),
    Field(
        "elongation_pct",
        "property",
        "Elongation in the tensile test, in percent.",
        "elongation",
        "elongation {:g}%",
        headers=f"(?:tensile)?elong(?:ation)?(?:(?:after)?{END})?|el|a5|bruchdehnung",
    ),
    Field(
        "loading",
        "condition",
        "Axial, bending, rotating bending or torsion.",
        choices=("axial", "bending", "rotating bending", "torsion"),
        headers="loading(?:type|mode)?|load(?:type|mode)|(?:type|mode)load(?:ing)?",
        ordinary="axial",
    ),
    Field(
        "strain_ratio",
        "condition",
        "Minimum over maximum strain.",
        "number",
        "strain ratio {:g}",
        headers="strainratio|rε|εmin/εmax",
        ordinary=-1.0,
    ),
    Field(
        "hold_time_s",
        "condition",
        "Dwell in each cycle, in seconds.",
        "time",
        "hold {:g} s",
        headers="(?:hold|dwell)(?:time|period)?",
        ordinary=0.0,
    ),
    Field(
        "environment",
        "condition",
        "The medium around the specimen.",
        headers="environment|atmosphere",
        ordinary="air",
    ),
    Field(
        "material_class",
        "property",
        "The kind of material, such as steel or titanium.",
        choices=(
            *("steel", "stainless steel", "cast iron", "aluminium", "titanium", "nickel"),
            *("magnesium", "copper", "cobalt", "composite", "polymer", "other"),
        ),
        headers="(?:materials?|alloy)(?:class|family|category)|classmaterial",
    ),
    Field(
        "stress_concentration",
        "condition",
        "The elastic stress concentration factor Kt.",
        "number",
        "Kt {:g}",
        headers="(?:theoretical|elastic|notch)?(?:stressconcentration(?:factor)?|kt|scf)"
        "(?:specimens?)?|αk|formzahl",
        words="Kt",
        ordinary=1.0,
    ),
    Field(
        "surface",
        "condition",
        "The surface's finish, in the lab's words.",
        headers="surface(?:finish|condition|state)?|oberfläche",
        symbols="finish",
    ),
    Field(
        "joint",
        "condition",
        "The kind of welded joint, such as butt or cruciform.",
        caption="{} joint",
        choices=(
            *("butt", "lap", "cruciform", "tee", "spot", "transverse attachment"),
            *("longitudinal attachment", "cover plate", "tubular", "corner", "fillet", "other"),
        ),
        headers="(?:weld(?:ed|ing)?)?joint(?:type|configuration)?|type(?:joint|weld)|weldtype",
    ),
    Field(
        "treatment",
        "condition",
        "Heat treatment, or treatment after welding, in the lab's words.",
        headers="(?:heat|thermal|post|postweld)?treatment|wärmebehandlung",
        symbols="temper",
    ),
    Field(
        "thickness_mm",
        "condition",
        "Thickness, in mm.",
        "length",
        "t {:g} mm",
        headers=f"{_OF_SPECIMEN}(?:thickness|thk)|dicke",
        symbols="t",
    ),
    Field(
        "modulus_gpa",
        "property",
        "Young's modulus, in GPa.",
        "modulus",
        "E {:g} GPa",
        headers="(?:youngs?|elastic|tensile|e)?modul(?:us)?(?:elasticity)?",
        symbols="e",
        plausible=(1, 1200),
    ),
    Field(
        "strain_rate_per_s",
        "condition",
        "Strain rate, as a fraction per second.",
        "rate",
        "strain rate {:g}/s",
        headers="strainrate|ε̇|dε/dt",
    ),
    Field(
        "roughness_rz_um",
        "condition",
        "The surface's mean roughness depth Rz, in µm.",
        "roughness",
        "Rz {:g} µm",
        headers="(?:surface)?(?:roughness|rauheit|rautiefe)?rz(?:roughness)?",
        words="roughness Rz",
    ),
    Field(
        "notch_radius_mm",
        "condition",
        "The radius at the root of the notch, in mm.",
        "length",
        "notch radius {:g} mm",
        headers="(?:notch(?:root|tip)?|root|kerb)radius",
    ),
    Field(
        "environment_class",
        "condition",
        "What the life model takes the environment for: air, inert, corrosive or other.",
        caption="{} environment",
        choices=("air", "inert", "corrosive", "other"),
        headers="environmentclass",
        ordinary="air",
        sources=("environment",),
    ),
    Field(
        "surface_class",
        "condition",
        "What the life model takes the surface for, such as machined, hot-rolled or peened.",
        caption="{} surface",
        choices=(
            *("polished", "machined", "smoothed", "blasted", "hot-rolled", "as-forged", "as-cast"),
            *("as-built", "rough", "corroded", "peened", "dressed", "hardened", "other"),
        ),
        headers="surfaceclass",
        sources=("surface", "treatment", "processing"),
    ),
    Field(
        "process_class",
        "condition",
        "How the life model takes the part to be made: wrought, cast, printed or joined.",
        choices=(
            *("wrought", "cast", "printed"),
            *("arc weld", "beam weld", "friction weld", "spot weld", "other joint"),
        ),
        headers="processclass",
        sources=(
            *("welding_method", "process", "joint_as_typed", "joint"),
            *("surface", "treatment", "processing"),
        ),
    ),
    Field(
        "stable_stress_amplitude_mpa",
        "outcome",
        "The stress amplitude of a strain-controlled test at half life, in MPa.",
        "stress",
        headers=f"stable(?:{STRESS}{AMPLITUDE}|δσ/2|sa)",
        words="stress amplitude at half life",
    ),
    Field(
        "plastic_strain_amplitude",
        "outcome",
        "Half the plastic strain range at half life, as a fraction.",
        "strain",
        headers=f"(?:stable)?(?:{PLASTIC}{AMPLITUDE}|δ{PLASTIC}/2|εapl?)",
    ),
    Field(
        "simulated",
        "identity",
        "True for generated tests, which nobody measured.",
        headers="(?:is)?(?:simulated|synthetic)",
        is_flag=True,
    ),
)

FIELD_TABLE = {field.name: field for field in _FIELDS}


def named(*roles: Role) -> list[str]:
    return [field.name for field in _FIELDS if field.role in roles]


FIELDS = {field.name: field.type for field in _FIELDS}
CONDITIONS = named("condition", "property")
NUMBERS = [name for name in CONDITIONS if FIELDS[name] is float]
LABELS = [name for name in CONDITIONS if FIELDS[name] is str]
# The size and the tensile properties, in which one heat of a material differs from the next.
HEAT = [name for name in named("property") if name in NUMBERS]
STRENGTHS = ("yield_strength_mpa", "tensile_strength_mpa")
# The closed lists that are read from other fields' words, unless they are given.
DERIVED = [field.name for field in _FIELDS if field.sources]
ORDINARY = {field.name: field.ordinary for field in _FIELDS if field.ordinary is not None}
OUTCOMES = named("outcome")

# The fields of the load and of its ratio under each control.
AMPLITUDES = {str(f.dimension): f.name for f in _FIELDS if f.role == "load" and f.type is float}
CONTROL_OF = {load: control for control, load in AMPLITUDES.items()}
RATIOS = dict.fromkeys(AMPLITUDES, "load_ratio") | {"strain": "strain_ratio"}

# All that a file says of one specimen. The last two are JSON objects of its other columns.
RECORD: dict[str, type] = {**FIELDS, "descriptors": str, "notes": str}
