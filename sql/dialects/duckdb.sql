{# All that is particular to DuckDB. The other templates reach these macros as `d`, and are otherwise plain SQL. #}

{# Types #}
{% macro text(x) %} CAST({{ x }} AS VARCHAR) {% endmacro %}
{% macro double(x) %} CAST({{ x }} AS DOUBLE) {% endmacro %}
{% macro try_double(x) %} TRY_CAST({{ x }} AS DOUBLE) {% endmacro %}
{# Null for text that is no number, and an error for a fraction, which a cast would round. #}
{% macro whole(x) %}
CASE WHEN {{ try_double(x) }} % 1 = 0 THEN CAST({{ x }} AS BIGINT) WHEN ISFINITE({{ try_double(x) }}) THEN ERROR({{ x }} || ' is not a whole number, as all were at fit') END
{% endmacro %}
{% macro or_null(x) %} TRY({{ x }}) {% endmacro %}
{% macro is_finite(x) %} ISFINITE({{ x }}) {% endmacro %}
{% macro string(quoted) %} {{ "(" ~ quoted | replace("\x00", "' || CHR(0) || '") ~ ")" if "\x00" in quoted else quoted }} {% endmacro %}

{# Time. `utc` takes a date or any timestamp, and never consults the session's time zone. #}
{% macro microseconds(x) %} EPOCH_US({{ x }}) {% endmacro %}
{% macro utc(x) %} MAKE_TIMESTAMP(EPOCH_US({{ x }})) {% endmacro %}
{% macro zoned(x) %} CAST({{ x }} AS TIMESTAMPTZ) {% endmacro %}
{% macro from_nanoseconds(x) %} MAKE_TIMESTAMP(EPOCH_NS({{ x }}) // 1000) {% endmacro %}
{# The wall clock in a named zone at a UTC time, and the other way round. #}
{% macro wall_clock(t, zone) %} TIMEZONE({{ zone | string }}, TIMEZONE('UTC', {{ t }})) {% endmacro %}
{% macro from_wall_clock(t, zone) %} {{ utc("TIMEZONE(" ~ zone | string ~ ", " ~ t ~ ")") }} {% endmacro %}
{% macro interval(count, unit) %} INTERVAL '{{ count }} {{ unit }}' {% endmacro %}

{# Text #}
{% macro matches(x, pattern) %} REGEXP_MATCHES({{ x }}, {{ pattern | string }}) {% endmacro %}
{% macro rewrite(x, pattern, replacement) %} REGEXP_REPLACE({{ x }}, {{ pattern | string }}, {{ replacement | string }}) {% endmacro %}
{% macro each_match(x, pattern) %} UNNEST(REGEXP_EXTRACT_ALL({{ x }}, {{ pattern | string }})) {% endmacro %}
{% macro each_part(x, separator) %} UNNEST(STRING_SPLIT({{ x }}, {{ separator | string }})) {% endmacro %}

{# The first 15 hexadecimal digits of the md5, as an integer. #}
{% macro digest(x) %} CAST('0x' || SUBSTR(MD5({{ x }}), 1, 15) AS BIGINT) {% endmacro %}
{# Spreads rows over passes; no result depends on it. #}
{% macro any_hash(columns) %} HASH({{ columns | join(", ") }}) {% endmacro %}

{# Integers #}
{% macro each_between(first, beyond) %} UNNEST(RANGE({{ first }}, {{ beyond }})) {% endmacro %}
{% macro halved(x, times) %} ({{ x }} >> {{ times }}) {% endmacro %}

{# A value that sorts by each of its parts in turn, so that MIN and MAX can pick one part by the others. #}
{% macro ranked(parts) %} ROW({{ parts | join(", ") }}) {% endmacro %}
{% macro part(ranked, position) %} STRUCT_EXTRACT({{ ranked }}, {{ position }}) {% endmacro %}

{# In a window: the last value so far of something that never falls. A running MAX would do, more slowly. #}
{% macro latest(x) %} LAST_VALUE({{ x }} IGNORE NULLS) {% endmacro %}

{% macro median(x) %} MEDIAN({{ x }}) {% endmacro %}
{% macro materialized() %} MATERIALIZED {% endmacro %}
