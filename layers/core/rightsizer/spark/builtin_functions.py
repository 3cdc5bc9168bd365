"""What Spark itself prints before a bracket in a plan, in lower case.

A registered Scala or Java UDF is printed under its own name, just as these are, so only this list tells the
two apart. A name that is missing here costs a job some saving, and nothing else.
"""

# Spark 3.5's FunctionRegistry, and the `prettyName` of each of its expressions.
_SPARK_3 = """
    abs acos acosh add_months aes_decrypt aes_encrypt aggregate aggregateexpression alias and any
    any_value anyvalue approx_count_distinct approx_count_distinct_for_intervals approx_percentile
    approximatepercentile array array_agg array_append array_compact array_contains array_distinct
    array_except array_insert array_intersect array_join array_max array_min array_position
    array_prepend array_remove array_repeat array_size array_sort array_union arrayaggregate arrayexists
    arrayfilter arrayforall arrays_overlap arrays_zip arraysort arraytransform ascii asin asinh
    assert_true assertnotnull atan atan2 atanh atleastnnonnulls attributereference average avg base64
    bigint bin binary binarypad bit_and bit_count bit_get bit_length bit_or bit_xor bitandagg
    bitmap_bit_position bitmap_bucket_number bitmap_construct_agg bitmap_count bitmap_or_agg bitoragg
    bitwiseand bitwiseget bitwisenot bitwiseor bitwisexor bitxoragg bloom_filter_agg bool_and bool_or
    booland boolean boolor boundreference bround btrim bucket cardinality casewhen cast
    cast_timestamp_ntz_to_long catalysttoexternalmap cbrt ceil ceiling char char_length character_length
    checkoverflow checkoverflowinsum checkoverflowintableinsert chr coalesce coalescedhashpartitioning
    collect_frequent_items collect_list collect_set collect_top_k concat concat_ws contains conv
    convert_timezone corr cos cosh cot count count_if count_min_sketch countif covar_pop covar_samp
    crc32 createexternalrow createnamedstruct csc cube cume_dist curdate current_batch_timestamp
    current_catalog current_database current_date current_schema current_timestamp current_timezone
    current_user date date_add date_diff date_format date_from_unix_date date_part date_sub date_trunc
    dateadd dateaddinterval dateaddyminterval datediff datepart datetimesub day dayofmonth dayofweek
    dayofyear days decimal decimaladdnooverflowcheck decimaldividewithoverflowcheck decode
    decodeusingserializer degrees dense_rank distributedsequenceid div divide_interval dividedtinterval
    divideyminterval double dropfield dynamicpruningexpression dynamicpruningsubquery e element_at elt
    empty2null encode encodeusingserializer endswith equal_null equalnullsafe equalto every ewm exists
    exp explode explode_outer expm1 expressionproxy externalmaptocatalyst extract
    extractansiintervaldays extractansiintervalhours extractansiintervalminutes
    extractansiintervalmonths extractansiintervalseconds extractansiintervalyears extractintervaldays
    extractintervalhours extractintervalminutes extractintervalmonths extractintervalseconds
    extractintervalyears factorial filter find_in_set first first_value flatten float floor forall
    format_number format_string formatstring from_csv from_json from_unixtime from_utc_timestamp
    functiontablesubqueryargumentexpression generatorouter get get_json_object getarrayitem
    getarraystructfields getbit getexternalrowfield getmapvalue getstructfield gettimestamp greaterthan
    greaterthanorequal greatest grouping grouping_id groupingsets hash hashpartitioning hex
    histogram_numeric hll_sketch_agg hll_sketch_estimate hll_union hll_union_agg hour hours hypot if
    ifnull ilike in initcap initializejavabean inline inline_outer input_file_block_length
    input_file_block_start input_file_name inset instr insubquery insubqueryexec int integraldivide
    invoke isnan isnotnull isnull json_array_length json_object_keys json_tuple
    knownfloatingpointnormalized knownnotnull knownnullable kurtosis lag lambdafunction lambdavariable
    last last_day last_non_null last_value lateralaliasreference lateralsubquery lcase lead least left
    len length lessthan lessthanorequal levenshtein like likeall likeany listquery literal ln
    localtimestamp locate log log10 log1p log2 logarithm lower lpad ltrim luhn_check make_date
    make_dt_interval make_interval make_timestamp make_timestamp_ltz make_timestamp_ntz make_ym_interval
    makedecimal maketimestamp map map_concat map_contains_key map_entries map_filter map_from_arrays
    map_from_entries map_keys map_values map_zip_with mapfilter mapobjects mapzipwith mask max max_by
    md5 mean median might_contain min min_by minute mod mode monotonically_increasing_id
    monotonicallyincreasingid month months months_between multicommutativeop multiply_interval
    multiplydtinterval multiplyyminterval named_struct namedargumentexpression namedlambdavariable nanvl
    negative newinstance next_day normalizenanandzero not notlikeall notlikeany now nth_value ntile null
    null_index nullif nvl nvl2 octet_length or outer overlay pandas_covar pandas_kurtosis pandas_mode
    pandas_product pandas_skewness pandas_stddev pandas_variance parse_url parsetotimestamp
    partitioningcollection percent_rank percentile percentile_approx percentile_disc percentilecont pi
    pivotfirst pmod posexplode posexplode_outer position positive pow power precisetimestampconversion
    prettyattribute printf printtostderr product quarter radians raise_error rand randn random
    rangepartitioning rank reduce regexp regexp_count regexp_extract regexp_extract_all regexp_instr
    regexp_like regexp_replace regexp_substr regr_avgx regr_avgy regr_count regr_intercept regr_r2
    regr_slope regr_sxx regr_sxy regr_syy regravgx regravgy regrcount regrreplacement regrsxx regrsyy
    remainder repeat replace replicaterows reverse right rint rlike rollup round roundceil roundfloor
    row_number rpad rtrim scalarsubquery scalarsubqueryreference schema_of_csv schema_of_json sec second
    secondwithfraction sentences sequence session_window sessionwindow sha sha1 sha2 shiftleft
    shiftright shiftrightunsigned shuffle sign signum sin sinh size skewness slice smallint some
    sort_array sortorder sortprefix soundex space spark_partition_id specifiedwindowframe split
    split_part splitpart sql_keywords sqrt stack startswith staticinvoke std stddev stddev_pop
    stddev_samp stddevsamp str_to_map string stringlocate stringsplitsql struct substr substring
    substring_index subtractdates subtracttimestamps sum tan tanh timeadd timestamp timestamp_micros
    timestamp_millis timestamp_seconds timestampadd timestampaddyminterval timestampdiff tinyint
    to_binary to_char to_csv to_date to_json to_number to_timestamp to_timestamp_ltz to_timestamp_ntz
    to_unix_timestamp to_utc_timestamp to_varchar todegrees toprettystring toradians transform
    transform_keys transform_values transformexpression transformkeys transformvalues translate trim
    trunc try_add try_aes_decrypt try_avg try_divide try_element_at try_multiply try_subtract try_sum
    try_to_binary try_to_number try_to_timestamp tryeval typednullliteral typeof ucase unaryminus
    unbase64 unhex unix_date unix_micros unix_millis unix_seconds unix_timestamp unscaledvalue
    unwrap_udt unwrapoption upcast update_fields upper url_decode url_encode user uuid
    validateexternaltype var_pop var_samp variance variancesamp version weekday weekofyear when
    width_bucket window window_time windowexpression windowspecdefinition withfield wrapoption xpath
    xpath_boolean xpath_double xpath_float xpath_int xpath_long xpath_number xpath_short xpath_string
    xpathdouble xxhash64 year yearofweek years zip_with zipwith
"""
_SPARK_4 = """
    collate collation dayname from_xml is_valid_utf8 is_variant_null listagg make_valid_utf8 monthname
    nullifzero parse_json randstr schema_of_variant schema_of_xml string_agg timestampadd timestampdiff to_xml
    try_parse_json try_variant_get uniform variant_explode variant_get zeroifnull
"""
_OTHER_NOTATION = """
    ansi_cast arraybuffer coalescedhashpartitioning dynamicpruning distinct from_avro
    hashaggregate hashedrelationbroadcastmode inset keygroupedpartitioning list objecthashaggregate
    rangepartitioning seq sortaggregate takeorderedandproject to_avro try_cast vector wrappedarray arrayseq
    atleastnnulls promote_precision set
"""
_TABLE_FORMATS = """
    checkdeltainvariant incrementmetric interleavebits keep discard split rangepartitionid bitmapaggregator
    updateaction deleteaction insertaction assignment
"""
BUILTIN_FUNCTIONS = frozenset((_SPARK_3 + _SPARK_4 + _OTHER_NOTATION + _TABLE_FORMATS).split())
