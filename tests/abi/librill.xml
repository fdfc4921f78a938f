<abi-corpus version='2.1' architecture='elf-amd-x86_64' soname='librill.so.1'>
  <elf-function-symbols>
    <elf-symbol name='rill_abs' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_acos' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_acosh' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_add' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_adopt' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_adopt_strided' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_all' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_allocator_usage' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_annotate' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_annotations' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_any' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_apply' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_arange' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_argmax' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_argmin' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_argsort' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_array_equal' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_asin' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_asinh' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_astype' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_atan2' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_atan' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_atanh' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_attention' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_avg_pool2d' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_batch_is_stopping' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_batch_run' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_bitcast' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_bitwise_and' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_bitwise_invert' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_bitwise_left_shift' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_bitwise_or' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_bitwise_right_shift' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_bitwise_xor' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_broadcast_arrays' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_broadcast_to' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_call_complete' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_call_defer' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_call_group' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_call_is_cancelled' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_call_scope' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_can_cast' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_ceil' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_clip' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_complex' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_concat' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_conj' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_conv2d' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_copysign' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_cos' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_cosh' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_count_nonzero' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_count_tensor' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_cross_entropy' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_cumulative_prod' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_cumulative_sum' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_data_acquire' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_data_adopt' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_data_is_on' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_data_join' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_data_new' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_data_of' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_data_read' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_data_release' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_data_relinquish' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_data_retain' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_data_set_name' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_data_set_reduction' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_data_size' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_data_split' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_data_wrap' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_data_write' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_debug_string' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_describe' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_device_count' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_device_description' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_device_find' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_device_is_gpu' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_device_name' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_device_of' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_device_runtime' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_device_tune' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_diff' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_dim' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_dims_append' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_dims_fit' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_dims_insert' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_dims_remove' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_dims_set' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_dims_shape' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_divide' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_dtype_name' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_dtype_of' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_dtype_size' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_einsum' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_empty' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_empty_like' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_equal' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_erf' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_error' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_eval' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_event_release' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_event_wait' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_evict' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_exp' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_expand_dims' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_expm1' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_eye' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_fail' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_file_close' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_file_count' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_file_entry' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_file_load' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_file_metadata' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_file_open' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_file_open_memory' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_finfo' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_flip' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_floor' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_floor_divide' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_from' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_from_callback' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_from_data' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_from_dlpack' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_full' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_full_like' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_gelu' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_grad' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_graph_add' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_graph_free' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_graph_new' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_graph_replay' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_greater' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_greater_equal' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_group_cancel' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_group_failure' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_group_failure_count' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_group_free' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_group_new' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_hypot' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_iinfo' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_imag' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_is_reduced_precision' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_isdtype' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_isfinite' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_isinf' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_isnan' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_item' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_last_error' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_layer_norm' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_less' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_less_equal' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_linspace' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_load' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_log10' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_log1p' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_log2' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_log' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_log_softmax' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_logaddexp' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_logical_and' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_logical_not' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_logical_or' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_logical_xor' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_logsumexp' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_matmul' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_matrix_transpose' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_max' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_max_pool2d' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_maximum' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mean' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_meshgrid' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_min' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_minimum' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_moveaxis' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_multiply' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_narrow' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_negative' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_nextafter' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_nonzero' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_not_equal' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_one_hot' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_ones' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_ones_like' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_pad' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_parallel_for' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_pending_text' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_permute_dims' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_positive' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_pow' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_prefetch' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_prod' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_random_bits' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_random_integers' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_random_normal' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_random_permutation' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_random_uniform' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_rank_tensor' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_read' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_read_as' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_real' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_reciprocal' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_release' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_relu' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_remainder' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_repeat' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_reshape' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_result_type' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_retain' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_rms_norm' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_roll' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_round' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_runtime_description' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_runtime_free' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_runtime_new' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_runtime_workers' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_save' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_save_all' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_save_memory' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_scalar' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_scatter_add' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_scope_clear' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_scope_device' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_scope_exit' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_scope_free' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_scope_inner' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_scope_new' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_scope_set_device' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_searchsorted' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_select' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_shape_count' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_shape_equal' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_shape_from_proto' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_shape_is' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_shape_of' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_shape_starts_with' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_shape_tensor' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_shape_text' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_shape_to_proto' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_shapes_text' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_shares_buffer' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_sigmoid' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_sign' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_signbit' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_silu' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_sin' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_sinh' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_slice' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_softmax' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_sort' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_sqrt' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_square' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_squeeze' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_stack' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_start' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_status_of' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_std' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_stop_gradient' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_storage_of' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_storage_text' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_submit' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_subtract' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_sum' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_summarize' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_take' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_take_along_axis' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_tan' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_tanh' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_tensordot' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_tile' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_to' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_to_dlpack' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_to_full_precision' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_to_reduced_precision' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_top_k' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_trace_clock' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_trace_counter' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_trace_is_on' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_trace_span' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_trace_start' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_trace_stop' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_tril' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_triu' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_trunc' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_unique_all' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_unique_counts' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_unique_inverse' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_unique_values' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_unstack' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_var' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_variant_decode' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_variant_find' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_variant_register' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_vecdot' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_version' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_wait' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_wait_for' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_watch' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_where' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_zeros' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_zeros_like' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='dims.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <enum-decl name='rill_fit' id='07fa4abd'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RILL_FIT_EXACT' value='0'/>
      <enumerator name='RILL_FIT_PADDED' value='1'/>
      <enumerator name='RILL_FIT_LEADING' value='2'/>
      <enumerator name='RILL_FIT_TRAILING' value='3'/>
    </enum-decl>
    <enum-decl name='rill_shape_class' id='d0690c0c'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RILL_CLASS_SCALAR' value='0'/>
      <enumerator name='RILL_CLASS_VECTOR' value='1'/>
      <enumerator name='RILL_CLASS_MATRIX' value='2'/>
      <enumerator name='RILL_CLASS_VECTOR_OR_HIGHER' value='3'/>
      <enumerator name='RILL_CLASS_MATRIX_OR_HIGHER' value='4'/>
      <enumerator name='RILL_CLASS_LEGACY_SCALAR' value='5'/>
      <enumerator name='RILL_CLASS_LEGACY_VECTOR' value='6'/>
    </enum-decl>
    <enum-decl name='rill_status' id='da419f58'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RILL_OK' value='0'/>
      <enumerator name='RILL_ERR_INVALID' value='1'/>
      <enumerator name='RILL_ERR_MEMORY' value='2'/>
      <enumerator name='RILL_ERR_UNSUPPORTED' value='3'/>
      <enumerator name='RILL_ERR_LIMIT' value='4'/>
      <enumerator name='RILL_ERR_IO' value='5'/>
      <enumerator name='RILL_ERR_FORMAT' value='6'/>
      <enumerator name='RILL_ERR_DEVICE' value='7'/>
      <enumerator name='RILL_ERR_TASK' value='8'/>
      <enumerator name='RILL_ERR_CANCELLED' value='9'/>
      <enumerator name='RILL_ERR_TIMEOUT' value='10'/>
      <enumerator name='RILL_END' value='11'/>
    </enum-decl>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='16256' id='64772bf2'>
      <subrange length='254' type-id='f0981eeb' id='72ea959c'/>
    </array-type-def>
    <type-decl name='long int' size-in-bits='64' id='95e97e5e'/>
    <class-decl name='rill_dims' size-in-bits='16320' is-struct='yes' visibility='default' id='629bc54a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='rank' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='at' type-id='64772bf2' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rill_shape' size-in-bits='128' is-struct='yes' visibility='default' id='79236f92'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='rank' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dims' type-id='505bed1a' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='95e97e5e' id='0c9942d2'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='rill_dims' type-id='629bc54a' id='3eafdaf5'/>
    <typedef-decl name='rill_fit' type-id='07fa4abd' id='121d34b1'/>
    <typedef-decl name='rill_shape' type-id='79236f92' id='0275171f'/>
    <typedef-decl name='rill_shape_class' type-id='d0690c0c' id='094b8fd8'/>
    <typedef-decl name='rill_status' type-id='da419f58' id='8f2c562c'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <qualified-type-def type-id='9da381c4' const='yes' id='f07b7694'/>
    <pointer-type-def type-id='f07b7694' size-in-bits='64' id='505bed1a'/>
    <qualified-type-def type-id='3eafdaf5' const='yes' id='09bca7c5'/>
    <pointer-type-def type-id='09bca7c5' size-in-bits='64' id='42fc5d3d'/>
    <pointer-type-def type-id='3eafdaf5' size-in-bits='64' id='051c51e8'/>
    <function-decl name='rill_shape_count' mangled-name='rill_shape_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_shape_count@@RILL_1.0'>
      <parameter type-id='0275171f'/>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='rill_shape_equal' mangled-name='rill_shape_equal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_shape_equal@@RILL_1.0'>
      <parameter type-id='0275171f'/>
      <parameter type-id='0275171f'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='rill_shape_starts_with' mangled-name='rill_shape_starts_with' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_shape_starts_with@@RILL_1.0'>
      <parameter type-id='0275171f'/>
      <parameter type-id='0275171f'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='rill_shape_is' mangled-name='rill_shape_is' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_shape_is@@RILL_1.0'>
      <parameter type-id='0275171f'/>
      <parameter type-id='094b8fd8'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='rill_dims_shape' mangled-name='rill_dims_shape' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_dims_shape@@RILL_1.0'>
      <parameter type-id='42fc5d3d'/>
      <return type-id='0275171f'/>
    </function-decl>
    <function-decl name='rill_dims_append' mangled-name='rill_dims_append' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_dims_append@@RILL_1.0'>
      <parameter type-id='051c51e8'/>
      <parameter type-id='0275171f'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_dims_insert' mangled-name='rill_dims_insert' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_dims_insert@@RILL_1.0'>
      <parameter type-id='051c51e8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9da381c4'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_dims_set' mangled-name='rill_dims_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_dims_set@@RILL_1.0'>
      <parameter type-id='051c51e8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9da381c4'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_dims_remove' mangled-name='rill_dims_remove' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_dims_remove@@RILL_1.0'>
      <parameter type-id='051c51e8'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_dims_fit' mangled-name='rill_dims_fit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_dims_fit@@RILL_1.0'>
      <parameter type-id='051c51e8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='121d34b1'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='dtype.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <enum-decl name='rill_dtype' id='ef8e3366'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RILL_BOOL' value='10'/>
      <enumerator name='RILL_INT8' value='6'/>
      <enumerator name='RILL_INT16' value='5'/>
      <enumerator name='RILL_INT32' value='3'/>
      <enumerator name='RILL_INT64' value='9'/>
      <enumerator name='RILL_UINT8' value='4'/>
      <enumerator name='RILL_UINT16' value='17'/>
      <enumerator name='RILL_UINT32' value='22'/>
      <enumerator name='RILL_UINT64' value='23'/>
      <enumerator name='RILL_FLOAT16' value='19'/>
      <enumerator name='RILL_BFLOAT16' value='14'/>
      <enumerator name='RILL_FLOAT32' value='1'/>
      <enumerator name='RILL_FLOAT64' value='2'/>
      <enumerator name='RILL_COMPLEX64' value='8'/>
      <enumerator name='RILL_COMPLEX128' value='18'/>
      <enumerator name='RILL_FLOAT8_E5M2' value='24'/>
      <enumerator name='RILL_FLOAT8_E4M3FN' value='25'/>
      <enumerator name='RILL_FLOAT8_E4M3FNUZ' value='26'/>
      <enumerator name='RILL_FLOAT8_E4M3B11FNUZ' value='27'/>
      <enumerator name='RILL_FLOAT8_E5M2FNUZ' value='28'/>
      <enumerator name='RILL_INT4' value='29'/>
      <enumerator name='RILL_UINT4' value='30'/>
      <enumerator name='RILL_QINT8' value='11'/>
      <enumerator name='RILL_QUINT8' value='12'/>
      <enumerator name='RILL_QINT16' value='15'/>
      <enumerator name='RILL_QUINT16' value='16'/>
      <enumerator name='RILL_QINT32' value='13'/>
      <enumerator name='RILL_STRING' value='7'/>
      <enumerator name='RILL_RESOURCE' value='20'/>
      <enumerator name='RILL_VARIANT' value='21'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5f'/>
    <class-decl name='rill_float_info' size-in-bits='320' is-struct='yes' visibility='default' id='91715aca'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bits' type-id='95e97e5f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='dtype' type-id='8d1565c2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='eps' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='max' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='min' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='smallest_normal' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rill_integer_info' size-in-bits='192' is-struct='yes' visibility='default' id='fa9002d2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bits' type-id='95e97e5f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='min' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='max' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='rill_dtype' type-id='ef8e3366' id='8d1565c2'/>
    <typedef-decl name='rill_float_info' type-id='91715aca' id='dc55f11d'/>
    <typedef-decl name='rill_integer_info' type-id='fa9002d2' id='cafea6c1'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <pointer-type-def type-id='dc55f11d' size-in-bits='64' id='cdb1b168'/>
    <pointer-type-def type-id='cafea6c1' size-in-bits='64' id='23ed2750'/>
    <function-decl name='rill_dtype_name' mangled-name='rill_dtype_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_dtype_name@@RILL_1.0'>
      <parameter type-id='8d1565c2'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='rill_dtype_size' mangled-name='rill_dtype_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_dtype_size@@RILL_1.0'>
      <parameter type-id='8d1565c2'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='rill_isdtype' mangled-name='rill_isdtype' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_isdtype@@RILL_1.0'>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='f0981eec'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='rill_result_type' mangled-name='rill_result_type' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_result_type@@RILL_1.0'>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='8d1565c2'/>
      <return type-id='8d1565c2'/>
    </function-decl>
    <function-decl name='rill_can_cast' mangled-name='rill_can_cast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_can_cast@@RILL_1.0'>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='8d1565c2'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='rill_finfo' mangled-name='rill_finfo' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_finfo@@RILL_1.0'>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='cdb1b168'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_iinfo' mangled-name='rill_iinfo' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_iinfo@@RILL_1.0'>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='23ed2750'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='status.c' language='LANG_C11'>
    <type-decl name='variadic parameter type' id='2c1145c5'/>
    <function-decl name='rill_last_error' mangled-name='rill_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_last_error@@RILL_1.0'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='rill_fail' mangled-name='rill_fail' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_fail@@RILL_1.0'>
      <parameter type-id='8f2c562c'/>
      <parameter type-id='80f4b756'/>
      <parameter is-variadic='yes'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='version.c' language='LANG_C11'>
    <function-decl name='rill_version' mangled-name='rill_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_version@@RILL_1.0'>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='run.c' language='LANG_C11'>
    <class-decl name='rill_batch' size-in-bits='1984' is-struct='yes' visibility='default' id='90d5b8a7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='read' type-id='4fe66a9c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='compute' type-id='4fe66a9c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='write' type-id='4fe66a9c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='failed' type-id='aad21f54' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='progress' type-id='fc727033' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='release' type-id='6b8cb2d6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='count' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='names' type-id='f319fae0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='item_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='unordered' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='max_items' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='max_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='retries' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='max_failures' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='devices' type-id='460eafca' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='n_devices' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='shared' type-id='ed7a6059' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='n_shared' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='output' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='header' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='header_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='state' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='restart' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='settings' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1664'>
        <var-decl name='inputs' type-id='f319fae0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1728'>
        <var-decl name='n_inputs' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1792'>
        <var-decl name='delegate' type-id='2cba5771' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1856'>
        <var-decl name='delegate_context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1920'>
        <var-decl name='max_delegated' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rill_batch_failure' size-in-bits='256' is-struct='yes' visibility='default' id='0fa6f66a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='stage' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='cause' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='message' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='status' type-id='8f2c562c' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rill_batch_item' size-in-bits='768' is-struct='yes' visibility='default' id='6408ecd7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='index' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='tensor' type-id='580cb856' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='position' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='scope' type-id='9182a207' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='shared' type-id='ed7a6059' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='out' type-id='822cd80b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='call' type-id='ba9968c5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='attempt' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rill_batch_progress' size-in-bits='384' is-struct='yes' visibility='default' id='f83b34bb'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='done' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='failed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='total' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='rate' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='seconds_left' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='is_last' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='FILE' type-id='ec1ed955' id='aa12d1ba'/>
    <typedef-decl name='rill_batch' type-id='90d5b8a7' id='09a6fb6e'/>
    <typedef-decl name='rill_batch_failure' type-id='0fa6f66a' id='21a5b793'/>
    <typedef-decl name='rill_batch_item' type-id='6408ecd7' id='dc4f07c4'/>
    <typedef-decl name='rill_batch_progress' type-id='f83b34bb' id='ce3f409c'/>
    <typedef-decl name='rill_stage_fn' type-id='26179971' id='e45c70a9'/>
    <pointer-type-def type-id='aa12d1ba' size-in-bits='64' id='822cd80b'/>
    <qualified-type-def type-id='26a90f95' const='yes' id='57de658a'/>
    <pointer-type-def type-id='57de658a' size-in-bits='64' id='f319fae0'/>
    <qualified-type-def type-id='09a6fb6e' const='yes' id='214f7cde'/>
    <pointer-type-def type-id='214f7cde' size-in-bits='64' id='6421b41c'/>
    <qualified-type-def type-id='21a5b793' const='yes' id='ba072ba3'/>
    <pointer-type-def type-id='ba072ba3' size-in-bits='64' id='624988ab'/>
    <qualified-type-def type-id='ce3f409c' const='yes' id='b0ea236c'/>
    <pointer-type-def type-id='b0ea236c' size-in-bits='64' id='c6958732'/>
    <pointer-type-def type-id='dc4f07c4' size-in-bits='64' id='ef4dec8f'/>
    <qualified-type-def type-id='5b443b37' const='yes' id='42ae1764'/>
    <pointer-type-def type-id='42ae1764' size-in-bits='64' id='460eafca'/>
    <pointer-type-def type-id='e45c70a9' size-in-bits='64' id='4fe66a9c'/>
    <pointer-type-def type-id='bfe33505' size-in-bits='64' id='2cba5771'/>
    <pointer-type-def type-id='824690af' size-in-bits='64' id='fc727033'/>
    <pointer-type-def type-id='2af7744c' size-in-bits='64' id='6b8cb2d6'/>
    <pointer-type-def type-id='d1826c4a' size-in-bits='64' id='aad21f54'/>
    <class-decl name='rill_scope' is-struct='yes' visibility='default' is-declaration-only='yes' id='8ec15eef'/>
    <class-decl name='rill_tensor' is-struct='yes' visibility='default' is-declaration-only='yes' id='5077aa50'/>
    <class-decl name='_IO_FILE' is-struct='yes' visibility='default' is-declaration-only='yes' id='ec1ed955'/>
    <function-decl name='rill_batch_run' mangled-name='rill_batch_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_batch_run@@RILL_1.0'>
      <parameter type-id='4e70035e'/>
      <parameter type-id='6421b41c'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-type size-in-bits='64' id='26179971'>
      <parameter type-id='ef4dec8f'/>
      <return type-id='8f2c562c'/>
    </function-type>
    <function-type size-in-bits='64' id='bfe33505'>
      <parameter type-id='ef4dec8f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='8f2c562c'/>
    </function-type>
    <function-type size-in-bits='64' id='824690af'>
      <parameter type-id='c6958732'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='2af7744c'>
      <parameter type-id='ef4dec8f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='d1826c4a'>
      <parameter type-id='ef4dec8f'/>
      <parameter type-id='624988ab'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='runners.c' language='LANG_C11'>
    <qualified-type-def type-id='dc4f07c4' const='yes' id='2e419314'/>
    <pointer-type-def type-id='2e419314' size-in-bits='64' id='0f3aca9a'/>
    <function-decl name='rill_batch_is_stopping' mangled-name='rill_batch_is_stopping' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_batch_is_stopping@@RILL_1.0'>
      <parameter type-id='0f3aca9a'/>
      <return type-id='c894953d'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='open.c' language='LANG_C11'>
    <enum-decl name='rill_format' id='04354945'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RILL_FORMAT_NPY' value='1'/>
      <enumerator name='RILL_FORMAT_NPZ' value='2'/>
      <enumerator name='RILL_FORMAT_SAFETENSORS' value='3'/>
      <enumerator name='RILL_FORMAT_TENSORPROTO' value='4'/>
      <enumerator name='RILL_FORMAT_JSON' value='5'/>
    </enum-decl>
    <class-decl name='rill_file_options' size-in-bits='512' is-struct='yes' visibility='default' id='3ff093f6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='format' type-id='6af57a61' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='dtype' type-id='8d1565c2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='copy' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='max_header' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='max_rank' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='max_nesting' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='max_members' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='max_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rill_metadata' size-in-bits='128' is-struct='yes' visibility='default' id='5924b054'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='key' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='value' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rill_tensor_info' size-in-bits='256' is-struct='yes' visibility='default' id='efa6e08d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dtype' type-id='8d1565c2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='shape' type-id='0275171f' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='rill_file' type-id='22a2ef67' id='480d9844'/>
    <typedef-decl name='rill_file_options' type-id='3ff093f6' id='b56d3a19'/>
    <typedef-decl name='rill_format' type-id='04354945' id='6af57a61'/>
    <typedef-decl name='rill_metadata' type-id='5924b054' id='258185d7'/>
    <typedef-decl name='rill_tensor_info' type-id='efa6e08d' id='79481b50'/>
    <qualified-type-def type-id='480d9844' const='yes' id='6d660474'/>
    <pointer-type-def type-id='6d660474' size-in-bits='64' id='9598dffa'/>
    <qualified-type-def type-id='b56d3a19' const='yes' id='baf0c7c9'/>
    <pointer-type-def type-id='baf0c7c9' size-in-bits='64' id='2c0aaa59'/>
    <qualified-type-def type-id='258185d7' const='yes' id='eae2ae47'/>
    <pointer-type-def type-id='eae2ae47' size-in-bits='64' id='2fd89597'/>
    <qualified-type-def type-id='79481b50' const='yes' id='3d6d2c60'/>
    <pointer-type-def type-id='3d6d2c60' size-in-bits='64' id='fcdcb87e'/>
    <pointer-type-def type-id='480d9844' size-in-bits='64' id='8a44777f'/>
    <class-decl name='rill_scope' is-struct='yes' visibility='default' is-declaration-only='yes' id='8ec15ef0'/>
    <class-decl name='rill_tensor' is-struct='yes' visibility='default' is-declaration-only='yes' id='5077aa51'/>
    <function-decl name='rill_file_open' mangled-name='rill_file_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_file_open@@RILL_1.0'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='2c0aaa59'/>
      <return type-id='8a44777f'/>
    </function-decl>
    <function-decl name='rill_file_open_memory' mangled-name='rill_file_open_memory' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_file_open_memory@@RILL_1.0'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='2c0aaa59'/>
      <return type-id='8a44777f'/>
    </function-decl>
    <function-decl name='rill_file_close' mangled-name='rill_file_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_file_close@@RILL_1.0'>
      <parameter type-id='8a44777f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='rill_file_count' mangled-name='rill_file_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_file_count@@RILL_1.0'>
      <parameter type-id='9598dffa'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='rill_file_entry' mangled-name='rill_file_entry' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_file_entry@@RILL_1.0'>
      <parameter type-id='9598dffa'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='fcdcb87e'/>
    </function-decl>
    <function-decl name='rill_file_metadata' mangled-name='rill_file_metadata' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_file_metadata@@RILL_1.0'>
      <parameter type-id='9598dffa'/>
      <parameter type-id='78c01427'/>
      <return type-id='2fd89597'/>
    </function-decl>
    <function-decl name='rill_file_load' mangled-name='rill_file_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_file_load@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='8a44777f'/>
      <parameter type-id='80f4b756'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_load' mangled-name='rill_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_load@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='580cb856'/>
    </function-decl>
    <class-decl name='rill_file' is-struct='yes' visibility='default' is-declaration-only='yes' id='22a2ef67'/>
  </abi-instr>
  <abi-instr address-size='64' path='save.c' language='LANG_C11'>
    <class-decl name='rill_named_tensor' size-in-bits='128' is-struct='yes' visibility='default' id='6a11a8a6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='tensor' type-id='580cb856' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rill_save_options' size-in-bits='320' is-struct='yes' visibility='default' id='260c7249'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='format' type-id='6af57a61' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='compress' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='typed_fields' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='metadata' type-id='2fd89597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='n_metadata' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='rill_named_tensor' type-id='6a11a8a6' id='46e82381'/>
    <typedef-decl name='rill_save_options' type-id='260c7249' id='3f2e2fce'/>
    <qualified-type-def type-id='46e82381' const='yes' id='40736d31'/>
    <pointer-type-def type-id='40736d31' size-in-bits='64' id='90b4c181'/>
    <qualified-type-def type-id='3f2e2fce' const='yes' id='f052fafe'/>
    <pointer-type-def type-id='f052fafe' size-in-bits='64' id='26a0dbbc'/>
    <class-decl name='rill_tensor' is-struct='yes' visibility='default' is-declaration-only='yes' id='5077aa52'/>
    <function-decl name='rill_save_all' mangled-name='rill_save_all' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_save_all@@RILL_1.0'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='90b4c181'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='26a0dbbc'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_save' mangled-name='rill_save' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_save@@RILL_1.0'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='580cb856'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_save_memory' mangled-name='rill_save_memory' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_save_memory@@RILL_1.0'>
      <parameter type-id='90b4c181'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='26a0dbbc'/>
      <parameter type-id='63e171df'/>
      <parameter type-id='78c01427'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='dlpack.c' language='LANG_C11'>
    <pointer-type-def type-id='9089c088' size-in-bits='64' id='2e154b9e'/>
    <class-decl name='rill_scope' is-struct='yes' visibility='default' is-declaration-only='yes' id='8ec15ef1'/>
    <class-decl name='rill_tensor' is-struct='yes' visibility='default' is-declaration-only='yes' id='5077aa53'/>
    <function-decl name='rill_from_dlpack' mangled-name='rill_from_dlpack' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_from_dlpack@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='2e154b9e'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_to_dlpack' mangled-name='rill_to_dlpack' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_to_dlpack@@RILL_1.0'>
      <parameter type-id='580cb856'/>
      <return type-id='2e154b9e'/>
    </function-decl>
    <class-decl name='DLManagedTensorVersioned' is-struct='yes' visibility='default' is-declaration-only='yes' id='9089c088'/>
  </abi-instr>
  <abi-instr address-size='64' path='proto.c' language='LANG_C11'>
    <function-decl name='rill_shape_from_proto' mangled-name='rill_shape_from_proto' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_shape_from_proto@@RILL_1.0'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='051c51e8'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_shape_to_proto' mangled-name='rill_shape_to_proto' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_shape_to_proto@@RILL_1.0'>
      <parameter type-id='0275171f'/>
      <parameter type-id='63e171df'/>
      <parameter type-id='78c01427'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='grad.c' language='LANG_C11'>
    <typedef-decl name='rill_scope' type-id='8ec15ef2' id='67b49196'/>
    <typedef-decl name='rill_tensor' type-id='5077aa54' id='d529e33b'/>
    <pointer-type-def type-id='67b49196' size-in-bits='64' id='9182a207'/>
    <pointer-type-def type-id='d529e33b' size-in-bits='64' id='580cb856'/>
    <qualified-type-def type-id='580cb856' const='yes' id='6debf9c9'/>
    <pointer-type-def type-id='6debf9c9' size-in-bits='64' id='ed7a6059'/>
    <pointer-type-def type-id='580cb856' size-in-bits='64' id='18066b34'/>
    <function-decl name='rill_grad' mangled-name='rill_grad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_grad@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='ed7a6059'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='18066b34'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_watch' mangled-name='rill_watch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_watch@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_stop_gradient' mangled-name='rill_stop_gradient' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_stop_gradient@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <class-decl name='rill_scope' is-struct='yes' visibility='default' is-declaration-only='yes' id='8ec15ef2'/>
    <class-decl name='rill_tensor' is-struct='yes' visibility='default' is-declaration-only='yes' id='5077aa54'/>
  </abi-instr>
  <abi-instr address-size='64' path='import.c' language='LANG_C11'>
    <typedef-decl name='rill_fill_fn' type-id='087a3ff1' id='9b70f8d4'/>
    <pointer-type-def type-id='9b70f8d4' size-in-bits='64' id='596ccbd1'/>
    <function-decl name='rill_from' mangled-name='rill_from' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_from@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='0275171f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_adopt' mangled-name='rill_adopt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_adopt@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='0275171f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b7f9d8e6'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_adopt_strided' mangled-name='rill_adopt_strided' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_adopt_strided@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='0275171f'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b7f9d8e6'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_from_callback' mangled-name='rill_from_callback' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_from_callback@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='0275171f'/>
      <parameter type-id='596ccbd1'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_from_data' mangled-name='rill_from_data' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_from_data@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='0275171f'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_scalar' mangled-name='rill_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_scalar@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_to' mangled-name='rill_to' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_to@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='5b443b37'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-type size-in-bits='64' id='087a3ff1'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='8f2c562c'/>
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='attention.c' language='LANG_C11'>
    <function-decl name='rill_attention' mangled-name='rill_attention' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_attention@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='casts.c' language='LANG_C11'>
    <function-decl name='rill_astype' mangled-name='rill_astype' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_astype@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='8d1565c2'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_to_reduced_precision' mangled-name='rill_to_reduced_precision' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_to_reduced_precision@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_to_full_precision' mangled-name='rill_to_full_precision' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_to_full_precision@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_bitcast' mangled-name='rill_bitcast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_bitcast@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='0275171f'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='contraction.c' language='LANG_C11'>
    <class-decl name='rill_axes' size-in-bits='128' is-struct='yes' visibility='default' id='2ae4da4c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='axes' type-id='505bed1a' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='rill_axes' type-id='2ae4da4c' id='89c34d83'/>
    <function-decl name='rill_tensordot' mangled-name='rill_tensordot' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_tensordot@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='89c34d83'/>
      <parameter type-id='89c34d83'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_vecdot' mangled-name='rill_vecdot' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_vecdot@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='creation.c' language='LANG_C11'>
    <function-decl name='rill_zeros' mangled-name='rill_zeros' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_zeros@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='0275171f'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_zeros_like' mangled-name='rill_zeros_like' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_zeros_like@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_ones' mangled-name='rill_ones' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_ones@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='0275171f'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_ones_like' mangled-name='rill_ones_like' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_ones_like@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_empty' mangled-name='rill_empty' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_empty@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='0275171f'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_empty_like' mangled-name='rill_empty_like' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_empty_like@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_full' mangled-name='rill_full' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_full@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='0275171f'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_full_like' mangled-name='rill_full_like' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_full_like@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_arange' mangled-name='rill_arange' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_arange@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_linspace' mangled-name='rill_linspace' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_linspace@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_eye' mangled-name='rill_eye' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_eye@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_tril' mangled-name='rill_tril' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_tril@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_triu' mangled-name='rill_triu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_triu@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_rank_tensor' mangled-name='rill_rank_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_rank_tensor@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_shape_tensor' mangled-name='rill_shape_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_shape_tensor@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_count_tensor' mangled-name='rill_count_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_count_tensor@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='custom.c' language='LANG_C11'>
    <class-decl name='rill_array' size-in-bits='256' is-struct='yes' visibility='default' id='9a4ff96a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='dtype' type-id='8d1565c2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='shape' type-id='0275171f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='elements' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rill_op' size-in-bits='640' is-struct='yes' visibility='default' id='01a23d8e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='shape' type-id='d544c9ac' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='cpu' type-id='3b5a777a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='gradient' type-id='2818c8d7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='arg_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='done' type-id='3ce78d0b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='annotation' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='priority' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='608'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='rill_array' type-id='9a4ff96a' id='50d03a23'/>
    <typedef-decl name='rill_op' type-id='01a23d8e' id='87a15925'/>
    <qualified-type-def type-id='50d03a23' const='yes' id='0a803f53'/>
    <pointer-type-def type-id='0a803f53' size-in-bits='64' id='00e3eb7b'/>
    <qualified-type-def type-id='87a15925' const='yes' id='49f2caf5'/>
    <pointer-type-def type-id='49f2caf5' size-in-bits='64' id='48355d0d'/>
    <pointer-type-def type-id='8d1565c2' size-in-bits='64' id='e27fefbf'/>
    <pointer-type-def type-id='9d8c8693' size-in-bits='64' id='2818c8d7'/>
    <pointer-type-def type-id='2c284f90' size-in-bits='64' id='3b5a777a'/>
    <pointer-type-def type-id='fbe66d02' size-in-bits='64' id='d544c9ac'/>
    <function-decl name='rill_apply' mangled-name='rill_apply' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_apply@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='48355d0d'/>
      <parameter type-id='ed7a6059'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-type size-in-bits='64' id='2c284f90'>
      <parameter type-id='ba9968c5'/>
      <parameter type-id='50d03a23'/>
      <parameter type-id='00e3eb7b'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='8f2c562c'/>
    </function-type>
    <function-type size-in-bits='64' id='fbe66d02'>
      <parameter type-id='ed7a6059'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e27fefbf'/>
      <parameter type-id='051c51e8'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='8f2c562c'/>
    </function-type>
    <function-type size-in-bits='64' id='9d8c8693'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='ed7a6059'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='580cb856'/>
    </function-type>
    <function-type size-in-bits='64' id='7d3c965f'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='8f2c562c'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='einsum.c' language='LANG_C11'>
    <function-decl name='rill_einsum' mangled-name='rill_einsum' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_einsum@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='ed7a6059'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='elementwise.c' language='LANG_C11'>
    <function-decl name='rill_abs' mangled-name='rill_abs' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_abs@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_acos' mangled-name='rill_acos' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_acos@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_acosh' mangled-name='rill_acosh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_acosh@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_add' mangled-name='rill_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_add@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_asin' mangled-name='rill_asin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_asin@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_asinh' mangled-name='rill_asinh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_asinh@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_atan' mangled-name='rill_atan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_atan@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_atan2' mangled-name='rill_atan2' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_atan2@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_atanh' mangled-name='rill_atanh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_atanh@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_bitwise_and' mangled-name='rill_bitwise_and' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_bitwise_and@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_bitwise_invert' mangled-name='rill_bitwise_invert' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_bitwise_invert@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_bitwise_left_shift' mangled-name='rill_bitwise_left_shift' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_bitwise_left_shift@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_bitwise_or' mangled-name='rill_bitwise_or' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_bitwise_or@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_bitwise_right_shift' mangled-name='rill_bitwise_right_shift' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_bitwise_right_shift@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_bitwise_xor' mangled-name='rill_bitwise_xor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_bitwise_xor@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_ceil' mangled-name='rill_ceil' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_ceil@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_complex' mangled-name='rill_complex' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_complex@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_conj' mangled-name='rill_conj' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_conj@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_copysign' mangled-name='rill_copysign' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_copysign@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_cos' mangled-name='rill_cos' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_cos@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_cosh' mangled-name='rill_cosh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_cosh@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_divide' mangled-name='rill_divide' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_divide@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_equal' mangled-name='rill_equal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_equal@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_erf' mangled-name='rill_erf' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_erf@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_exp' mangled-name='rill_exp' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_exp@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_expm1' mangled-name='rill_expm1' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_expm1@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_floor' mangled-name='rill_floor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_floor@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_floor_divide' mangled-name='rill_floor_divide' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_floor_divide@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_gelu' mangled-name='rill_gelu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_gelu@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_greater' mangled-name='rill_greater' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_greater@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_greater_equal' mangled-name='rill_greater_equal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_greater_equal@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_hypot' mangled-name='rill_hypot' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_hypot@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_imag' mangled-name='rill_imag' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_imag@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_isfinite' mangled-name='rill_isfinite' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_isfinite@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_isinf' mangled-name='rill_isinf' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_isinf@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_isnan' mangled-name='rill_isnan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_isnan@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_less' mangled-name='rill_less' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_less@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_less_equal' mangled-name='rill_less_equal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_less_equal@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_log' mangled-name='rill_log' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_log@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_log10' mangled-name='rill_log10' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_log10@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_log1p' mangled-name='rill_log1p' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_log1p@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_log2' mangled-name='rill_log2' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_log2@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_logaddexp' mangled-name='rill_logaddexp' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_logaddexp@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_logical_and' mangled-name='rill_logical_and' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_logical_and@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_logical_not' mangled-name='rill_logical_not' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_logical_not@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_logical_or' mangled-name='rill_logical_or' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_logical_or@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_logical_xor' mangled-name='rill_logical_xor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_logical_xor@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_maximum' mangled-name='rill_maximum' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_maximum@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_minimum' mangled-name='rill_minimum' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_minimum@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_multiply' mangled-name='rill_multiply' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_multiply@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_negative' mangled-name='rill_negative' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_negative@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_nextafter' mangled-name='rill_nextafter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_nextafter@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_not_equal' mangled-name='rill_not_equal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_not_equal@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_positive' mangled-name='rill_positive' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_positive@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_pow' mangled-name='rill_pow' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_pow@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_real' mangled-name='rill_real' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_real@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_reciprocal' mangled-name='rill_reciprocal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_reciprocal@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_relu' mangled-name='rill_relu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_relu@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_remainder' mangled-name='rill_remainder' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_remainder@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_round' mangled-name='rill_round' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_round@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_sigmoid' mangled-name='rill_sigmoid' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_sigmoid@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_sign' mangled-name='rill_sign' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_sign@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_signbit' mangled-name='rill_signbit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_signbit@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_silu' mangled-name='rill_silu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_silu@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_sin' mangled-name='rill_sin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_sin@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_sinh' mangled-name='rill_sinh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_sinh@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_sqrt' mangled-name='rill_sqrt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_sqrt@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_square' mangled-name='rill_square' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_square@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_subtract' mangled-name='rill_subtract' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_subtract@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_tan' mangled-name='rill_tan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_tan@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_tanh' mangled-name='rill_tanh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_tanh@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_trunc' mangled-name='rill_trunc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_trunc@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_where' mangled-name='rill_where' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_where@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_clip' mangled-name='rill_clip' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_clip@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='indexing.c' language='LANG_C11'>
    <function-decl name='rill_take_along_axis' mangled-name='rill_take_along_axis' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_take_along_axis@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_take' mangled-name='rill_take' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_take@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_scatter_add' mangled-name='rill_scatter_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_scatter_add@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_one_hot' mangled-name='rill_one_hot' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_one_hot@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='8d1565c2'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='joining.c' language='LANG_C11'>
    <enum-decl name='rill_padding' id='b6a56937'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RILL_PAD_CONSTANT' value='0'/>
      <enumerator name='RILL_PAD_EDGE' value='1'/>
      <enumerator name='RILL_PAD_REFLECT' value='2'/>
      <enumerator name='RILL_PAD_WRAP' value='3'/>
    </enum-decl>
    <typedef-decl name='rill_padding' type-id='b6a56937' id='bbc0d0db'/>
    <function-decl name='rill_concat' mangled-name='rill_concat' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_concat@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='ed7a6059'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_stack' mangled-name='rill_stack' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_stack@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='ed7a6059'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_roll' mangled-name='rill_roll' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_roll@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_tile' mangled-name='rill_tile' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_tile@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='0275171f'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_repeat' mangled-name='rill_repeat' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_repeat@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_pad' mangled-name='rill_pad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_pad@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='0275171f'/>
      <parameter type-id='0275171f'/>
      <parameter type-id='bbc0d0db'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='matmul.c' language='LANG_C11'>
    <function-decl name='rill_matmul' mangled-name='rill_matmul' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_matmul@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='normalise.c' language='LANG_C11'>
    <function-decl name='rill_softmax' mangled-name='rill_softmax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_softmax@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_log_softmax' mangled-name='rill_log_softmax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_log_softmax@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_cross_entropy' mangled-name='rill_cross_entropy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_cross_entropy@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_layer_norm' mangled-name='rill_layer_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_layer_norm@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_rms_norm' mangled-name='rill_rms_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_rms_norm@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='random.c' language='LANG_C11'>
    <class-decl name='rill_random' size-in-bits='128' is-struct='yes' visibility='default' id='1040675e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='counter' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='rill_random' type-id='1040675e' id='6f42ea8d'/>
    <pointer-type-def type-id='6f42ea8d' size-in-bits='64' id='ca0080f4'/>
    <function-decl name='rill_random_bits' mangled-name='rill_random_bits' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_random_bits@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='ca0080f4'/>
      <parameter type-id='0275171f'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_random_uniform' mangled-name='rill_random_uniform' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_random_uniform@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='ca0080f4'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='0275171f'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_random_normal' mangled-name='rill_random_normal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_random_normal@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='ca0080f4'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='0275171f'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_random_integers' mangled-name='rill_random_integers' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_random_integers@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='ca0080f4'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='0275171f'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_random_permutation' mangled-name='rill_random_permutation' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_random_permutation@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='ca0080f4'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='reductions.c' language='LANG_C11'>
    <function-decl name='rill_all' mangled-name='rill_all' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_all@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='89c34d83'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_any' mangled-name='rill_any' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_any@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='89c34d83'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_argmax' mangled-name='rill_argmax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_argmax@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_argmin' mangled-name='rill_argmin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_argmin@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_max' mangled-name='rill_max' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_max@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='89c34d83'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_mean' mangled-name='rill_mean' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mean@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='89c34d83'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_min' mangled-name='rill_min' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_min@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='89c34d83'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_prod' mangled-name='rill_prod' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_prod@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='89c34d83'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_sum' mangled-name='rill_sum' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_sum@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='89c34d83'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='scans.c' language='LANG_C11'>
    <function-decl name='rill_cumulative_sum' mangled-name='rill_cumulative_sum' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_cumulative_sum@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_cumulative_prod' mangled-name='rill_cumulative_prod' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_cumulative_prod@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_diff' mangled-name='rill_diff' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_diff@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='sets.c' language='LANG_C11'>
    <function-decl name='rill_nonzero' mangled-name='rill_nonzero' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_nonzero@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_unique_values' mangled-name='rill_unique_values' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_unique_values@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_unique_counts' mangled-name='rill_unique_counts' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_unique_counts@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='18066b34'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_unique_inverse' mangled-name='rill_unique_inverse' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_unique_inverse@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='18066b34'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_unique_all' mangled-name='rill_unique_all' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_unique_all@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='18066b34'/>
      <parameter type-id='18066b34'/>
      <parameter type-id='18066b34'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='slices.c' language='LANG_C11'>
    <function-decl name='rill_slice' mangled-name='rill_slice' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_slice@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_narrow' mangled-name='rill_narrow' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_narrow@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_select' mangled-name='rill_select' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_select@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_unstack' mangled-name='rill_unstack' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_unstack@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='18066b34'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_flip' mangled-name='rill_flip' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_flip@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='89c34d83'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='sorting.c' language='LANG_C11'>
    <function-decl name='rill_argsort' mangled-name='rill_argsort' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_argsort@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_sort' mangled-name='rill_sort' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_sort@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_top_k' mangled-name='rill_top_k' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_top_k@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='18066b34'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_searchsorted' mangled-name='rill_searchsorted' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_searchsorted@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='statistics.c' language='LANG_C11'>
    <function-decl name='rill_count_nonzero' mangled-name='rill_count_nonzero' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_count_nonzero@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='89c34d83'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_array_equal' mangled-name='rill_array_equal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_array_equal@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_var' mangled-name='rill_var' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_var@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='89c34d83'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_std' mangled-name='rill_std' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_std@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='89c34d83'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_logsumexp' mangled-name='rill_logsumexp' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_logsumexp@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='89c34d83'/>
      <parameter type-id='c894953d'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='views.c' language='LANG_C11'>
    <function-decl name='rill_reshape' mangled-name='rill_reshape' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_reshape@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='0275171f'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_expand_dims' mangled-name='rill_expand_dims' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_expand_dims@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_squeeze' mangled-name='rill_squeeze' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_squeeze@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='89c34d83'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_broadcast_to' mangled-name='rill_broadcast_to' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_broadcast_to@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='0275171f'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_broadcast_arrays' mangled-name='rill_broadcast_arrays' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_broadcast_arrays@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='ed7a6059'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='18066b34'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_meshgrid' mangled-name='rill_meshgrid' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_meshgrid@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='ed7a6059'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='18066b34'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_permute_dims' mangled-name='rill_permute_dims' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_permute_dims@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='89c34d83'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_matrix_transpose' mangled-name='rill_matrix_transpose' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_matrix_transpose@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_moveaxis' mangled-name='rill_moveaxis' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_moveaxis@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='89c34d83'/>
      <parameter type-id='89c34d83'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='windows.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='128' id='eded4775'>
      <subrange length='2' type-id='f0981eeb' id='52efc4ef'/>
    </array-type-def>
    <class-decl name='rill_window' size-in-bits='512' is-struct='yes' visibility='default' id='4dc29421'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='stride' type-id='eded4775' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='padding' type-id='eded4775' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='dilation' type-id='eded4775' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='groups' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='rill_window' type-id='4dc29421' id='37577eee'/>
    <qualified-type-def type-id='37577eee' const='yes' id='77a5481e'/>
    <pointer-type-def type-id='77a5481e' size-in-bits='64' id='8d30a9dc'/>
    <function-decl name='rill_conv2d' mangled-name='rill_conv2d' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_conv2d@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='8d30a9dc'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_max_pool2d' mangled-name='rill_max_pool2d' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_max_pool2d@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='8d30a9dc'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_avg_pool2d' mangled-name='rill_avg_pool2d' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_avg_pool2d@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='8d30a9dc'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='read.c' language='LANG_C11'>
    <pointer-type-def type-id='a0eb0f08' size-in-bits='64' id='7408d286'/>
    <function-decl name='rill_start' mangled-name='rill_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_start@@RILL_1.0'>
      <parameter type-id='580cb856'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_eval' mangled-name='rill_eval' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_eval@@RILL_1.0'>
      <parameter type-id='580cb856'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_data_of' mangled-name='rill_data_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_data_of@@RILL_1.0'>
      <parameter type-id='580cb856'/>
      <return type-id='7e9c08c9'/>
    </function-decl>
    <function-decl name='rill_read' mangled-name='rill_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_read@@RILL_1.0'>
      <parameter type-id='580cb856'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_read_as' mangled-name='rill_read_as' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_read_as@@RILL_1.0'>
      <parameter type-id='580cb856'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_item' mangled-name='rill_item' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_item@@RILL_1.0'>
      <parameter type-id='580cb856'/>
      <parameter type-id='7408d286'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='runtime.c' language='LANG_C11'>
    <class-decl name='rill_options' size-in-bits='1088' is-struct='yes' visibility='default' id='bc84e6f9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='workers' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='device' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='trace' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='memory' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='device_memory' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='isa' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='plugin_path' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='window' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='strict' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='check' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='keep_blas_threads' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='separate_buffers' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='cache' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='allocator' type-id='24552ed3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='poll' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='poll_context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='rill_options' type-id='bc84e6f9' id='f62b850c'/>
    <qualified-type-def type-id='53fa0ace' const='yes' id='d79765eb'/>
    <pointer-type-def type-id='d79765eb' size-in-bits='64' id='24552ed3'/>
    <qualified-type-def type-id='f62b850c' const='yes' id='9a421afc'/>
    <pointer-type-def type-id='9a421afc' size-in-bits='64' id='ac103ee2'/>
    <class-decl name='rill_allocator' is-struct='yes' visibility='default' is-declaration-only='yes' id='53fa0ace'/>
    <function-decl name='rill_runtime_new' mangled-name='rill_runtime_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_runtime_new@@RILL_1.0'>
      <parameter type-id='ac103ee2'/>
      <return type-id='3eb7cdbf'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='scope.c' language='LANG_C11'>
    <qualified-type-def type-id='67b49196' const='yes' id='07c86e26'/>
    <pointer-type-def type-id='07c86e26' size-in-bits='64' id='4c853ce4'/>
    <function-decl name='rill_error' mangled-name='rill_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_error@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='8f2c562c'/>
      <parameter type-id='80f4b756'/>
      <parameter is-variadic='yes'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_scope_new' mangled-name='rill_scope_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_scope_new@@RILL_1.0'>
      <parameter type-id='3eb7cdbf'/>
      <return type-id='9182a207'/>
    </function-decl>
    <function-decl name='rill_scope_inner' mangled-name='rill_scope_inner' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_scope_inner@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <return type-id='9182a207'/>
    </function-decl>
    <function-decl name='rill_scope_device' mangled-name='rill_scope_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_scope_device@@RILL_1.0'>
      <parameter type-id='4c853ce4'/>
      <return type-id='5b443b37'/>
    </function-decl>
    <function-decl name='rill_scope_set_device' mangled-name='rill_scope_set_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_scope_set_device@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='5b443b37'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_scope_clear' mangled-name='rill_scope_clear' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_scope_clear@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='rill_scope_free' mangled-name='rill_scope_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_scope_free@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='rill_scope_exit' mangled-name='rill_scope_exit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_scope_exit@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_call_scope' mangled-name='rill_call_scope' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_call_scope@@RILL_1.0'>
      <parameter type-id='ba9968c5'/>
      <return type-id='9182a207'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='storage.c' language='LANG_C11'>
    <class-decl name='rill_storage' size-in-bits='640' is-struct='yes' visibility='default' id='56523b8a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='address' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='total_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='requested_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='allocated_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='allocator' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='allocation_id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='references' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='initialized' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='520'>
        <var-decl name='single_reference' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='528'>
        <var-decl name='aligned' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='536'>
        <var-decl name='device_owned' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='reserved' type-id='d351502e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='strides' type-id='505bed1a' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='rill_storage' type-id='56523b8a' id='7be7df47'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <array-type-def dimensions='1' type-id='b96825af' size-in-bits='32' id='d351502e'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <qualified-type-def type-id='d529e33b' const='yes' id='ca04994b'/>
    <pointer-type-def type-id='ca04994b' size-in-bits='64' id='663d73b3'/>
    <pointer-type-def type-id='7be7df47' size-in-bits='64' id='330c1468'/>
    <function-decl name='rill_shares_buffer' mangled-name='rill_shares_buffer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_shares_buffer@@RILL_1.0'>
      <parameter type-id='663d73b3'/>
      <parameter type-id='663d73b3'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='rill_storage_of' mangled-name='rill_storage_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_storage_of@@RILL_1.0'>
      <parameter type-id='580cb856'/>
      <parameter type-id='330c1468'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='tensor.c' language='LANG_C11'>
    <class-decl name='rill_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='725585af'/>
    <function-decl name='rill_retain' mangled-name='rill_retain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_retain@@RILL_1.0'>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_release' mangled-name='rill_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_release@@RILL_1.0'>
      <parameter type-id='580cb856'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='rill_dtype_of' mangled-name='rill_dtype_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_dtype_of@@RILL_1.0'>
      <parameter type-id='663d73b3'/>
      <return type-id='8d1565c2'/>
    </function-decl>
    <function-decl name='rill_device_of' mangled-name='rill_device_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_device_of@@RILL_1.0'>
      <parameter type-id='663d73b3'/>
      <return type-id='5b443b37'/>
    </function-decl>
    <function-decl name='rill_is_reduced_precision' mangled-name='rill_is_reduced_precision' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_is_reduced_precision@@RILL_1.0'>
      <parameter type-id='663d73b3'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='rill_shape_of' mangled-name='rill_shape_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_shape_of@@RILL_1.0'>
      <parameter type-id='663d73b3'/>
      <return type-id='0275171f'/>
    </function-decl>
    <function-decl name='rill_dim' mangled-name='rill_dim' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_dim@@RILL_1.0'>
      <parameter type-id='663d73b3'/>
      <parameter type-id='9da381c4'/>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='rill_status_of' mangled-name='rill_status_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_status_of@@RILL_1.0'>
      <parameter type-id='663d73b3'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='describe.c' language='LANG_C11'>
    <class-decl name='rill_describe_options' size-in-bits='256' is-struct='yes' visibility='default' id='4ef50841'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='line_width' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='edge_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='summarize' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='one_line' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='rill_describe_options' type-id='4ef50841' id='25e48bca'/>
    <qualified-type-def type-id='25e48bca' const='yes' id='7edf927a'/>
    <pointer-type-def type-id='7edf927a' size-in-bits='64' id='09f353f0'/>
    <function-decl name='rill_describe' mangled-name='rill_describe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_describe@@RILL_1.0'>
      <parameter type-id='580cb856'/>
      <parameter type-id='09f353f0'/>
      <return type-id='26a90f95'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='pending.c' language='LANG_C11'>
    <function-decl name='rill_annotate' mangled-name='rill_annotate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_annotate@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='80f4b756'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_pending_text' mangled-name='rill_pending_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_pending_text@@RILL_1.0'>
      <parameter type-id='580cb856'/>
      <return type-id='26a90f95'/>
    </function-decl>
    <function-decl name='rill_annotations' mangled-name='rill_annotations' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_annotations@@RILL_1.0'>
      <parameter type-id='580cb856'/>
      <return type-id='26a90f95'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='shapes.c' language='LANG_C11'>
    <enum-decl name='rill_shape_style' id='c27f2209'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RILL_SHAPE_SPACED' value='0'/>
      <enumerator name='RILL_SHAPE_COMPACT' value='1'/>
      <enumerator name='RILL_SHAPE_PROTO' value='2'/>
    </enum-decl>
    <typedef-decl name='rill_shape_style' type-id='c27f2209' id='06e583a5'/>
    <qualified-type-def type-id='0275171f' const='yes' id='8e5365af'/>
    <pointer-type-def type-id='8e5365af' size-in-bits='64' id='9248d05f'/>
    <function-decl name='rill_shape_text' mangled-name='rill_shape_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_shape_text@@RILL_1.0'>
      <parameter type-id='0275171f'/>
      <parameter type-id='06e583a5'/>
      <return type-id='26a90f95'/>
    </function-decl>
    <function-decl name='rill_shapes_text' mangled-name='rill_shapes_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_shapes_text@@RILL_1.0'>
      <parameter type-id='9248d05f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='06e583a5'/>
      <return type-id='26a90f95'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='storage.c' language='LANG_C11'>
    <function-decl name='rill_storage_text' mangled-name='rill_storage_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_storage_text@@RILL_1.0'>
      <parameter type-id='580cb856'/>
      <return type-id='26a90f95'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='summary.c' language='LANG_C11'>
    <enum-decl name='rill_summary_style' id='5a6dda08'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RILL_SUMMARY_CLASSIC' value='0'/>
      <enumerator name='RILL_SUMMARY_EDGES' value='1'/>
    </enum-decl>
    <typedef-decl name='rill_summary_style' type-id='5a6dda08' id='e8f9b8f4'/>
    <function-decl name='rill_summarize' mangled-name='rill_summarize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_summarize@@RILL_1.0'>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='e8f9b8f4'/>
      <return type-id='26a90f95'/>
    </function-decl>
    <function-decl name='rill_debug_string' mangled-name='rill_debug_string' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_debug_string@@RILL_1.0'>
      <parameter type-id='580cb856'/>
      <parameter type-id='9da381c4'/>
      <return type-id='26a90f95'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='variants.c' language='LANG_C11'>
    <class-decl name='rill_variant_type' size-in-bits='512' is-struct='yes' visibility='default' id='365cdf8f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='copy' type-id='5ad9edb6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='free' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='equal' type-id='e1683dfa' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='print' type-id='87b0e308' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='encode' type-id='735f5d1f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='decode' type-id='4519bd1a' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='rill_variant_type' type-id='365cdf8f' id='f41af75c'/>
    <pointer-type-def type-id='4dd3c170' size-in-bits='64' id='e1683dfa'/>
    <pointer-type-def type-id='f9f79996' size-in-bits='64' id='87b0e308'/>
    <qualified-type-def type-id='f41af75c' const='yes' id='39e0b92c'/>
    <pointer-type-def type-id='39e0b92c' size-in-bits='64' id='22c34472'/>
    <pointer-type-def type-id='435c9be3' size-in-bits='64' id='735f5d1f'/>
    <pointer-type-def type-id='6216f2a0' size-in-bits='64' id='4519bd1a'/>
    <pointer-type-def type-id='cd5d79f4' size-in-bits='64' id='5ad9edb6'/>
    <function-decl name='rill_variant_register' mangled-name='rill_variant_register' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_variant_register@@RILL_1.0'>
      <parameter type-id='3eb7cdbf'/>
      <parameter type-id='22c34472'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_variant_find' mangled-name='rill_variant_find' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_variant_find@@RILL_1.0'>
      <parameter type-id='3eb7cdbf'/>
      <parameter type-id='80f4b756'/>
      <return type-id='22c34472'/>
    </function-decl>
    <function-decl name='rill_variant_decode' mangled-name='rill_variant_decode' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_variant_decode@@RILL_1.0'>
      <parameter type-id='9182a207'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='ed7a6059'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-type size-in-bits='64' id='4dd3c170'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='f9f79996'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='26a90f95'/>
    </function-type>
    <function-type size-in-bits='64' id='435c9be3'>
      <parameter type-id='9182a207'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='580cb856'/>
    </function-type>
    <function-type size-in-bits='64' id='6216f2a0'>
      <parameter type-id='ed7a6059'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='eaa32e2f'/>
    </function-type>
    <function-type size-in-bits='64' id='cd5d79f4'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='eaa32e2f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='allocator.c' language='LANG_C11'>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <function-decl name='rill_allocator_usage' mangled-name='rill_allocator_usage' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_allocator_usage@@RILL_1.0'>
      <parameter type-id='eb8b64a0'/>
      <parameter type-id='78c01427'/>
      <parameter type-id='78c01427'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='data.c' language='LANG_C11'>
    <typedef-decl name='rill_combine_fn' type-id='c9f3d112' id='951b3d5c'/>
    <typedef-decl name='rill_identity_fn' type-id='1a81754c' id='c887cb95'/>
    <qualified-type-def type-id='ca2ea452' const='yes' id='b27188a2'/>
    <pointer-type-def type-id='b27188a2' size-in-bits='64' id='70b9ee18'/>
    <pointer-type-def type-id='951b3d5c' size-in-bits='64' id='17850703'/>
    <pointer-type-def type-id='c887cb95' size-in-bits='64' id='ecd1d242'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <function-decl name='rill_data_new' mangled-name='rill_data_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_data_new@@RILL_1.0'>
      <parameter type-id='3eb7cdbf'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='7e9c08c9'/>
    </function-decl>
    <function-decl name='rill_data_adopt' mangled-name='rill_data_adopt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_data_adopt@@RILL_1.0'>
      <parameter type-id='3eb7cdbf'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b7f9d8e6'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='7e9c08c9'/>
    </function-decl>
    <function-decl name='rill_data_wrap' mangled-name='rill_data_wrap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_data_wrap@@RILL_1.0'>
      <parameter type-id='3eb7cdbf'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='7e9c08c9'/>
    </function-decl>
    <function-decl name='rill_data_retain' mangled-name='rill_data_retain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_data_retain@@RILL_1.0'>
      <parameter type-id='7e9c08c9'/>
      <return type-id='7e9c08c9'/>
    </function-decl>
    <function-decl name='rill_data_size' mangled-name='rill_data_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_data_size@@RILL_1.0'>
      <parameter type-id='70b9ee18'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='rill_data_release' mangled-name='rill_data_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_data_release@@RILL_1.0'>
      <parameter type-id='7e9c08c9'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='rill_data_set_name' mangled-name='rill_data_set_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_data_set_name@@RILL_1.0'>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='80f4b756'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_data_set_reduction' mangled-name='rill_data_set_reduction' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_data_set_reduction@@RILL_1.0'>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='ecd1d242'/>
      <parameter type-id='17850703'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-type size-in-bits='64' id='1a81754c'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c9f3d112'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='hold.c' language='LANG_C11'>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <function-decl name='rill_data_acquire' mangled-name='rill_data_acquire' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_data_acquire@@RILL_1.0'>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='63e171df'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_data_relinquish' mangled-name='rill_data_relinquish' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_data_relinquish@@RILL_1.0'>
      <parameter type-id='7e9c08c9'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='partition.c' language='LANG_C11'>
    <qualified-type-def type-id='b59d7dce' const='yes' id='d0fa5dde'/>
    <pointer-type-def type-id='d0fa5dde' size-in-bits='64' id='ee21e71c'/>
    <pointer-type-def type-id='7e9c08c9' size-in-bits='64' id='32a1fd59'/>
    <function-decl name='rill_data_split' mangled-name='rill_data_split' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_data_split@@RILL_1.0'>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='32a1fd59'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_data_join' mangled-name='rill_data_join' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_data_join@@RILL_1.0'>
      <parameter type-id='7e9c08c9'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='read_write.c' language='LANG_C11'>
    <function-decl name='rill_data_read' mangled-name='rill_data_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_data_read@@RILL_1.0'>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_data_write' mangled-name='rill_data_write' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_data_write@@RILL_1.0'>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='device.c' language='LANG_C11'>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <qualified-type-def type-id='cadcb344' const='yes' id='c9ae80d4'/>
    <pointer-type-def type-id='c9ae80d4' size-in-bits='64' id='7bb50fda'/>
    <function-decl name='rill_device_find' mangled-name='rill_device_find' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_device_find@@RILL_1.0'>
      <parameter type-id='3eb7cdbf'/>
      <parameter type-id='80f4b756'/>
      <return type-id='5b443b37'/>
    </function-decl>
    <function-decl name='rill_device_count' mangled-name='rill_device_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_device_count@@RILL_1.0'>
      <parameter type-id='3eb7cdbf'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='78c01427'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_device_name' mangled-name='rill_device_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_device_name@@RILL_1.0'>
      <parameter type-id='7bb50fda'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='rill_device_runtime' mangled-name='rill_device_runtime' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_device_runtime@@RILL_1.0'>
      <parameter type-id='7bb50fda'/>
      <return type-id='3eb7cdbf'/>
    </function-decl>
    <function-decl name='rill_device_is_gpu' mangled-name='rill_device_is_gpu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_device_is_gpu@@RILL_1.0'>
      <parameter type-id='7bb50fda'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='rill_device_description' mangled-name='rill_device_description' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_device_description@@RILL_1.0'>
      <parameter type-id='7bb50fda'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='rill_device_tune' mangled-name='rill_device_tune' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_device_tune@@RILL_1.0'>
      <parameter type-id='5b443b37'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='residence.c' language='LANG_C11'>
    <pointer-type-def type-id='c894953d' size-in-bits='64' id='d8e6b335'/>
    <function-decl name='rill_prefetch' mangled-name='rill_prefetch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_prefetch@@RILL_1.0'>
      <parameter type-id='4e70035e'/>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='5b443b37'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_evict' mangled-name='rill_evict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_evict@@RILL_1.0'>
      <parameter type-id='4e70035e'/>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='5b443b37'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_data_is_on' mangled-name='rill_data_is_on' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_data_is_on@@RILL_1.0'>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='7bb50fda'/>
      <parameter type-id='d8e6b335'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='runtime.c' language='LANG_C11'>
    <typedef-decl name='rill_runtime' type-id='e2581d07' id='3bdb889a'/>
    <qualified-type-def type-id='3bdb889a' const='yes' id='15a06cca'/>
    <pointer-type-def type-id='15a06cca' size-in-bits='64' id='eb8b64a0'/>
    <pointer-type-def type-id='3bdb889a' size-in-bits='64' id='3eb7cdbf'/>
    <function-decl name='rill_runtime_free' mangled-name='rill_runtime_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_runtime_free@@RILL_1.0'>
      <parameter type-id='3eb7cdbf'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_runtime_workers' mangled-name='rill_runtime_workers' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_runtime_workers@@RILL_1.0'>
      <parameter type-id='eb8b64a0'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='rill_runtime_description' mangled-name='rill_runtime_description' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_runtime_description@@RILL_1.0'>
      <parameter type-id='eb8b64a0'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <class-decl name='rill_runtime' is-struct='yes' visibility='default' is-declaration-only='yes' id='e2581d07'/>
  </abi-instr>
  <abi-instr address-size='64' path='defer.c' language='LANG_C11'>
    <typedef-decl name='rill_call' type-id='9473cfa5' id='16b04146'/>
    <pointer-type-def type-id='16b04146' size-in-bits='64' id='ba9968c5'/>
    <type-decl name='void' id='48b5725f'/>
    <class-decl name='rill_call' is-struct='yes' visibility='default' is-declaration-only='yes' id='9473cfa5'/>
    <function-decl name='rill_call_defer' mangled-name='rill_call_defer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_call_defer@@RILL_1.0'>
      <parameter type-id='ba9968c5'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_call_complete' mangled-name='rill_call_complete' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_call_complete@@RILL_1.0'>
      <parameter type-id='ba9968c5'/>
      <parameter type-id='8f2c562c'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='event.c' language='LANG_C11'>
    <typedef-decl name='rill_event' type-id='cb0da3fb' id='16f3e63e'/>
    <pointer-type-def type-id='16f3e63e' size-in-bits='64' id='0f96332b'/>
    <class-decl name='rill_event' is-struct='yes' visibility='default' is-declaration-only='yes' id='cb0da3fb'/>
    <function-decl name='rill_event_wait' mangled-name='rill_event_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_event_wait@@RILL_1.0'>
      <parameter type-id='0f96332b'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_event_release' mangled-name='rill_event_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_event_release@@RILL_1.0'>
      <parameter type-id='0f96332b'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='graph.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='b59d7dce' size-in-bits='192' id='3160e158'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <class-decl name='rill_access' size-in-bits='128' is-struct='yes' visibility='default' id='80654f0f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='data' type-id='7e9c08c9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='mode' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rill_task' size-in-bits='960' is-struct='yes' visibility='default' id='df55bbd0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='cpu' type-id='331d97fd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='arg_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='access' type-id='9faae6fa' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='n_access' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='done' type-id='3ce78d0b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='priority' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='after' type-id='fb53787e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='n_after' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='event' type-id='8a724a93' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='device' type-id='5b443b37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='variant' type-id='f4a75aa1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='annotation' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='rill_task_variant' size-in-bits='832' is-struct='yes' visibility='default' id='d4fa342e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='backend' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='source' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='kernel' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='options' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='items' type-id='3160e158' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='group' type-id='3160e158' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='function' type-id='92977b1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='next' type-id='f4a75aa2' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='95e97e5f' id='33f57a65'/>
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='rill_access' type-id='80654f0f' id='3538d384'/>
    <typedef-decl name='rill_data' type-id='b3938491' id='ca2ea452'/>
    <typedef-decl name='rill_device' type-id='725585b0' id='cadcb344'/>
    <typedef-decl name='rill_graph' type-id='6e6d59c3' id='57239bda'/>
    <typedef-decl name='rill_group' type-id='58ff1bf8' id='1a5ed8d5'/>
    <typedef-decl name='rill_task' type-id='df55bbd0' id='1f4226ef'/>
    <typedef-decl name='rill_task_fn' type-id='e23595b8' id='da8b08c4'/>
    <typedef-decl name='rill_task_variant' type-id='d4fa342e' id='355ea7e1'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <qualified-type-def type-id='3538d384' const='yes' id='942c4174'/>
    <pointer-type-def type-id='942c4174' size-in-bits='64' id='9faae6fa'/>
    <qualified-type-def type-id='57239bda' const='yes' id='7d72602a'/>
    <pointer-type-def type-id='7d72602a' size-in-bits='64' id='7b0d2000'/>
    <qualified-type-def type-id='1f4226ef' const='yes' id='829bc35f'/>
    <pointer-type-def type-id='829bc35f' size-in-bits='64' id='1034b12f'/>
    <qualified-type-def type-id='d4fa342e' const='yes' id='2482a351'/>
    <qualified-type-def type-id='355ea7e1' const='yes' id='2482a352'/>
    <pointer-type-def type-id='2482a351' size-in-bits='64' id='f4a75aa2'/>
    <pointer-type-def type-id='2482a352' size-in-bits='64' id='f4a75aa1'/>
    <pointer-type-def type-id='ca2ea452' size-in-bits='64' id='7e9c08c9'/>
    <pointer-type-def type-id='cadcb344' size-in-bits='64' id='5b443b37'/>
    <qualified-type-def type-id='0f96332b' const='yes' id='da536c60'/>
    <pointer-type-def type-id='da536c60' size-in-bits='64' id='fb53787e'/>
    <pointer-type-def type-id='0f96332b' size-in-bits='64' id='8a724a93'/>
    <pointer-type-def type-id='57239bda' size-in-bits='64' id='928b6fd3'/>
    <pointer-type-def type-id='1a5ed8d5' size-in-bits='64' id='4e70035e'/>
    <pointer-type-def type-id='da8b08c4' size-in-bits='64' id='331d97fd'/>
    <pointer-type-def type-id='1f47f6e0' size-in-bits='64' id='92977b1a'/>
    <pointer-type-def type-id='7d3c965f' size-in-bits='64' id='3ce78d0b'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <qualified-type-def type-id='eaa32e2f' const='yes' id='83be723c'/>
    <pointer-type-def type-id='83be723c' size-in-bits='64' id='7acd98a2'/>
    <class-decl name='rill_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='725585b0'/>
    <class-decl name='rill_event' is-struct='yes' visibility='default' is-declaration-only='yes' id='cb0da3fc'/>
    <class-decl name='rill_data' is-struct='yes' visibility='default' is-declaration-only='yes' id='b3938491'/>
    <class-decl name='rill_graph' is-struct='yes' visibility='default' is-declaration-only='yes' id='6e6d59c3'/>
    <function-decl name='rill_graph_new' mangled-name='rill_graph_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_graph_new@@RILL_1.0'>
      <parameter type-id='3eb7cdbf'/>
      <return type-id='928b6fd3'/>
    </function-decl>
    <function-decl name='rill_graph_add' mangled-name='rill_graph_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_graph_add@@RILL_1.0'>
      <parameter type-id='928b6fd3'/>
      <parameter type-id='1034b12f'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_graph_replay' mangled-name='rill_graph_replay' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_graph_replay@@RILL_1.0'>
      <parameter type-id='7b0d2000'/>
      <parameter type-id='4e70035e'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_graph_free' mangled-name='rill_graph_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_graph_free@@RILL_1.0'>
      <parameter type-id='928b6fd3'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <class-decl name='rill_group' is-struct='yes' visibility='default' is-declaration-only='yes' id='58ff1bf8'/>
    <function-type size-in-bits='64' id='e23595b8'>
      <parameter type-id='ba9968c5'/>
      <parameter type-id='7acd98a2'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='8f2c562c'/>
    </function-type>
    <function-type size-in-bits='64' id='1f47f6e0'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='7acd98a2'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='8f2c562c'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='group.c' language='LANG_C11'>
    <class-decl name='rill_failure' size-in-bits='256' is-struct='yes' visibility='default' id='f28d4935'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='index' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='task' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='message' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='status' type-id='8f2c562c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='skipped' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='rill_failure' type-id='f28d4935' id='4d432f60'/>
    <qualified-type-def type-id='16b04146' const='yes' id='011ddcb6'/>
    <pointer-type-def type-id='011ddcb6' size-in-bits='64' id='5e024994'/>
    <qualified-type-def type-id='4d432f60' const='yes' id='b5c993f0'/>
    <pointer-type-def type-id='b5c993f0' size-in-bits='64' id='0653c02e'/>
    <qualified-type-def type-id='1a5ed8d5' const='yes' id='60ac3c85'/>
    <pointer-type-def type-id='60ac3c85' size-in-bits='64' id='de23877d'/>
    <function-decl name='rill_group_cancel' mangled-name='rill_group_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_group_cancel@@RILL_1.0'>
      <parameter type-id='4e70035e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='rill_call_is_cancelled' mangled-name='rill_call_is_cancelled' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_call_is_cancelled@@RILL_1.0'>
      <parameter type-id='5e024994'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='rill_group_failure_count' mangled-name='rill_group_failure_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_group_failure_count@@RILL_1.0'>
      <parameter type-id='de23877d'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='rill_group_failure' mangled-name='rill_group_failure' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_group_failure@@RILL_1.0'>
      <parameter type-id='de23877d'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='0653c02e'/>
    </function-decl>
    <function-decl name='rill_group_new' mangled-name='rill_group_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_group_new@@RILL_1.0'>
      <parameter type-id='3eb7cdbf'/>
      <return type-id='4e70035e'/>
    </function-decl>
    <function-decl name='rill_call_group' mangled-name='rill_call_group' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_call_group@@RILL_1.0'>
      <parameter type-id='ba9968c5'/>
      <return type-id='4e70035e'/>
    </function-decl>
    <function-decl name='rill_wait' mangled-name='rill_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_wait@@RILL_1.0'>
      <parameter type-id='4e70035e'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_wait_for' mangled-name='rill_wait_for' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_wait_for@@RILL_1.0'>
      <parameter type-id='4e70035e'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_group_free' mangled-name='rill_group_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_group_free@@RILL_1.0'>
      <parameter type-id='4e70035e'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='parallel.c' language='LANG_C11'>
    <typedef-decl name='rill_range_fn' type-id='e7c2992f' id='97c739a4'/>
    <pointer-type-def type-id='97c739a4' size-in-bits='64' id='b6b7c463'/>
    <function-decl name='rill_parallel_for' mangled-name='rill_parallel_for' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_parallel_for@@RILL_1.0'>
      <parameter type-id='3eb7cdbf'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b6b7c463'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-type size-in-bits='64' id='e7c2992f'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='8f2c562c'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='submit.c' language='LANG_C11'>
    <class-decl name='rill_event' is-struct='yes' visibility='default' is-declaration-only='yes' id='cb0da3fd'/>
    <function-decl name='rill_submit' mangled-name='rill_submit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_submit@@RILL_1.0'>
      <parameter type-id='4e70035e'/>
      <parameter type-id='1034b12f'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='file.c' language='LANG_C11'>
    <function-decl name='rill_trace_start' mangled-name='rill_trace_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_trace_start@@RILL_1.0'>
      <parameter type-id='3eb7cdbf'/>
      <parameter type-id='80f4b756'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_trace_stop' mangled-name='rill_trace_stop' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_trace_stop@@RILL_1.0'>
      <parameter type-id='3eb7cdbf'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='spans.c' language='LANG_C11'>
    <function-decl name='rill_trace_is_on' mangled-name='rill_trace_is_on' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_trace_is_on@@RILL_1.0'>
      <parameter type-id='eb8b64a0'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='rill_trace_clock' mangled-name='rill_trace_clock' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_trace_clock@@RILL_1.0'>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='rill_trace_span' mangled-name='rill_trace_span' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_trace_span@@RILL_1.0'>
      <parameter type-id='3eb7cdbf'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9da381c4'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_trace_counter' mangled-name='rill_trace_counter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_trace_counter@@RILL_1.0'>
      <parameter type-id='3eb7cdbf'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
