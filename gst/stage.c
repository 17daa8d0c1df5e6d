/* Labelled stages. Each filter gets a class of its own, made from its declaration. */
#include "stage.h"

#include <math.h>
#include <string.h>

typedef struct Value {
    double number;
    gchar *text;
    guint64 serial; /* when it was set; 0 if it is the chain's own */
} Value;

typedef struct Stage {
    GstObject base; /* whose lock guards the values */
    StageListener *listener;
    Value *values;
    guint64 serial;
} Stage;

typedef struct StageClass {
    GstObjectClass base;
    const pxf_filter_info *filter; /* a copy, which lasts as long as the class: for good */
} StageClass;

static const pxf_filter_info *filter_of(gpointer stage)
{
    return ((StageClass *)G_OBJECT_GET_CLASS(stage))->filter;
}

static gboolean takes_text(const pxf_option_info *option)
{
    return option->kind == PXF_OPTION_TEXT || option->kind == PXF_OPTION_LIST;
}

/* A property cannot hold NaN, so a number below the range stands for "auto". */
static double auto_value(const pxf_option_info *option)
{
    return MIN(floor(option->min), 0) - 1;
}

static double shown(const pxf_option_info *option, double number)
{
    return isnan(number) ? auto_value(option) : isinf(number) ? option->min : number;
}

static pxf_setting setting_of(Stage *self, guint index, const Value *value)
{
    return (pxf_setting){GST_OBJECT_NAME(self), filter_of(self)->options[index].name, value->number,
                         value->text};
}

static void set_property(GObject *object, guint id, const GValue *given, GParamSpec *spec)
{
    Stage *self = (Stage *)object;
    const pxf_option_info *option = &filter_of(self)->options[id - 1];
    Value fresh = {0}, *value = &self->values[id - 1];
    if (takes_text(option))
        fresh.text = g_strdup(g_value_get_string(given) ? g_value_get_string(given) : "");
    else if (G_IS_PARAM_SPEC_DOUBLE(spec))
        fresh.number = g_value_get_double(given);
    else
        fresh.number = G_IS_PARAM_SPEC_INT(spec)    ? g_value_get_int(given)
                       : G_IS_PARAM_SPEC_ENUM(spec) ? g_value_get_enum(given)
                                                    : g_value_get_boolean(given);
    if (isnan(option->value) && fresh.number == auto_value(option))
        fresh.number = NAN;

    GstObject *parent = option->compiled ? gst_object_get_parent(&self->base) : NULL;
    if (parent) {
        pxf_setting setting = setting_of(self, id - 1, &fresh);
        self->listener(parent, &setting);
        gst_object_unref(parent);
    }
    GST_OBJECT_LOCK(self);
    fresh.serial = ++self->serial;
    g_free(value->text);
    *value = fresh;
    GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *result, GParamSpec *spec)
{
    Stage *self = (Stage *)object;
    const pxf_option_info *option = &filter_of(self)->options[id - 1];
    GST_OBJECT_LOCK(self);
    double number = shown(option, self->values[id - 1].number);
    if (takes_text(option))
        g_value_set_string(result, self->values[id - 1].text);
    else if (G_IS_PARAM_SPEC_DOUBLE(spec))
        g_value_set_double(result, number);
    else if (G_IS_PARAM_SPEC_INT(spec))
        g_value_set_int(result, (gint)number);
    else if (G_IS_PARAM_SPEC_ENUM(spec))
        g_value_set_enum(result, (gint)number);
    else
        g_value_set_boolean(result, number != 0);
    GST_OBJECT_UNLOCK(self);
}

static void finalize(GObject *object)
{
    Stage *self = (Stage *)object;
    for (int i = 0; i < filter_of(self)->option_count; i++)
        g_free(self->values[i].text);
    g_free(self->values);
    G_OBJECT_CLASS(g_type_class_peek(GST_TYPE_OBJECT))->finalize(object);
}

static GType choice_type(GType stage, const pxf_option_info *option)
{
    g_auto(GStrv) choices = g_strsplit(option->choices, "|", -1);
    GEnumValue *values = g_new0(GEnumValue, g_strv_length(choices) + 1);
    for (int i = 0; choices[i]; i++)
        values[i] = (GEnumValue){i, g_intern_string(choices[i]), g_intern_string(choices[i])};
    g_autofree gchar *name = g_strdup_printf("%s-%s", g_type_name(stage), option->name);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the type keeps the values */
    return g_enum_register_static(name, values);
}

static gint whole(double number)
{
    return (gint)CLAMP(number, G_MININT, G_MAXINT);
}

/* NULL for an option that cannot be a property. */
static GParamSpec *describe_option(GType stage, const pxf_option_info *option)
{
    const char *name = option->name;
    double value = shown(option, option->value),
           min = isnan(option->value) ? auto_value(option) : option->min, max = option->max;
    g_autofree gchar *help =
        isnan(option->value) ? g_strdup_printf("%s (%g is auto)", option->help, min) : g_strdup(option->help);
    GParamFlags flags = strcmp(name, "frames") == 0 ? G_PARAM_READABLE
                                                    : G_PARAM_READWRITE | GST_PARAM_MUTABLE_PLAYING |
                                                          (takes_text(option) ? 0 : GST_PARAM_CONTROLLABLE);
    if (option->kind == PXF_OPTION_IMAGE || !g_param_spec_is_valid_name(name))
        return NULL;
    switch (option->kind) {
    case PXF_OPTION_NUMBER:
        return g_param_spec_double(name, name, help, min, max, CLAMP(value, min, max), flags);
    case PXF_OPTION_INTEGER:
        return g_param_spec_int(name, name, help, whole(min), whole(max), whole(CLAMP(value, min, max)),
                                flags);
    case PXF_OPTION_FLAG:
        return g_param_spec_boolean(name, name, help, value != 0, flags);
    case PXF_OPTION_CHOICE:
        return g_param_spec_enum(name, name, help, choice_type(stage, option), (gint)value, flags);
    default:
        return g_param_spec_string(name, name, help, NULL, flags);
    }
}

static void init_class(gpointer class, gpointer data)
{
    const pxf_filter_info *filter = data;
    GObjectClass *object_class = class;
    ((StageClass *)class)->filter = filter;
    object_class->set_property = set_property;
    object_class->get_property = get_property;
    object_class->finalize = finalize;
    for (int i = 0; i < filter->option_count; i++) {
        GParamSpec *spec = describe_option(G_TYPE_FROM_CLASS(class), &filter->options[i]);
        if (spec)
            g_object_class_install_property(object_class, (guint)i + 1, spec);
    }
}

static pxf_filter_info *copy_filter(const pxf_filter_info *filter)
{
    pxf_option_info *options = g_memdup2(filter->options, (gsize)filter->option_count * sizeof *options);
    for (pxf_option_info *option = options; option && option < options + filter->option_count; option++) {
        option->name = g_intern_string(option->name);
        option->help = g_intern_string(option->help ? option->help : "");
        option->choices = g_intern_string(option->choices);
    }
    return g_memdup2(&(pxf_filter_info){.option_count = filter->option_count, .options = options},
                     sizeof *filter);
}

/* Two of the user's filters may share a name and not their options. */
static gchar *type_name_for(const pxf_filter_info *filter)
{
    g_autoptr(GString) options = g_string_new(NULL);
    for (int i = 0; i < filter->option_count; i++) {
        const pxf_option_info *option = &filter->options[i];
        g_string_append_printf(options, "%s %d %a %a %a %s;", option->name, option->kind, option->value,
                               option->min, option->max, option->choices ? option->choices : "");
    }
    g_autofree gchar *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, options->str, -1);
    return g_strdup_printf("GstPixfuseStage-%s-%.12s", filter->name, digest);
}

GType stage_type_for(const pxf_filter_info *filter)
{
    static GMutex registering;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&registering);
    (void)locked;
    g_autofree gchar *name = type_name_for(filter);
    GType type = g_type_from_name(name);
    if (type)
        return type;
    GTypeInfo info = {.class_size = sizeof(StageClass),
                      .class_init = init_class,
                      .class_data = copy_filter(filter),
                      .instance_size = sizeof(Stage)};
    return g_type_register_static(GST_TYPE_OBJECT, name, &info, 0);
}

GstObject *stage_new(const pxf_filter_info *filter, const char *label, StageListener *listener)
{
    Stage *self = g_object_new(stage_type_for(filter), NULL);
    gst_object_set_name(&self->base, label);
    self->listener = listener;
    self->values = g_new0(Value, (gsize)filter->option_count);
    return &self->base;
}

static void read_value(Stage *self, int index, pxf_context *context, pxf_chain chain)
{
    const pxf_option_info *option = &filter_of(self)->options[index];
    Value *value = &self->values[index];
    g_free(value->text);
    *value = (Value){0};
    if (option->kind <= PXF_OPTION_CHOICE)
        pxf_chain_get(context, chain, GST_OBJECT_NAME(self), option->name, &value->number);
}

void stage_read(GstObject *stage, pxf_context *context, pxf_chain chain, gboolean keep)
{
    Stage *self = (Stage *)stage;
    GST_OBJECT_LOCK(self);
    for (int i = 0; i < filter_of(self)->option_count; i++)
        if (!keep || !self->values[i].serial)
            read_value(self, i, context, chain);
    GST_OBJECT_UNLOCK(self);
}

gboolean stage_apply(GstObject *stage, pxf_context *context, pxf_chain chain, guint64 *applied,
                     GstElement *element)
{
    Stage *self = (Stage *)stage;
    g_autofree gchar *refusal = NULL;
    GST_OBJECT_LOCK(self);
    gboolean changed = self->serial != *applied;
    /* Twice over, since one change may be valid only after another. */
    int count = filter_of(self)->option_count;
    for (int turn = 0; changed && turn < 2 * count; turn++) {
        int i = turn % count;
        pxf_setting setting = setting_of(self, (guint)i, &self->values[i]);
        if (self->values[i].serial <= *applied || pxf_chain_set(context, chain, &setting) == PXF_OK ||
            turn < count)
            continue;
        g_free(refusal);
        refusal = g_strdup(pxf_error_message());
        read_value(self, i, context, chain);
    }
    *applied = self->serial;
    GST_OBJECT_UNLOCK(self);
    if (refusal)
        GST_ELEMENT_WARNING(element, LIBRARY, SETTINGS, ("%s", refusal), (NULL));
    return changed;
}
