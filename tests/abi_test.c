/* What built programs and plugins rely on, on 64-bit Linux. No number here may ever change.
 * .ci/abi checks the functions, and the enums that they use. */
#include "tests/test.h"

#include <rill/backend.h>

#define AT(field, offset) EXPECT_EQ(offsetof(type, field), offset)

/* A struct that callers allocate with no `size`, or that is in an array or another struct. */
#define FIXED(name, bytes, ...)                      \
    do {                                             \
        typedef name type;                           \
        EXPECT_EQ(sizeof(type), bytes), __VA_ARGS__; \
    } while (0)

/* One that may gain fields at its end. */
#define GROWS(name, bytes, ...)                       \
    do {                                              \
        typedef name type;                            \
        EXPECT(sizeof(type) >= (bytes)), __VA_ARGS__; \
    } while (0)

#define NUMBERED_FROM_0(...) expect_numbered((int[]){__VA_ARGS__}, COUNT_OF(((int[]){__VA_ARGS__})))

static void expect_numbered(const int values[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        EXPECT_EQ(values[i], i);
}

TEST(public_structs_keep_their_layout)
{
    FIXED(rill_float_info, 40, AT(bits, 0), AT(dtype, 4), AT(eps, 8), AT(max, 16), AT(min, 24),
          AT(smallest_normal, 32));
    FIXED(rill_integer_info, 24, AT(bits, 0), AT(min, 8), AT(max, 16));
    GROWS(rill_options, 152, AT(size, 0), AT(workers, 8), AT(device, 16), AT(trace, 24),
          AT(memory, 32), AT(device_memory, 40), AT(isa, 48), AT(plugin_path, 56), AT(window, 64),
          AT(strict, 72), AT(check, 80), AT(keep_blas_threads, 88), AT(separate_buffers, 96),
          AT(cache, 104), AT(allocator, 112), AT(poll, 120), AT(poll_context, 128),
          AT(sharers, 136), AT(keep_affinity, 144));
    FIXED(rill_access, 16, AT(data, 0), AT(mode, 8));
    GROWS(rill_tiling, 96, AT(size, 0), AT(element, 8), AT(shape, 16), AT(tile, 40), AT(halo, 64),
          AT(flags, 88));
    GROWS(rill_tile_info, 128, AT(data, 0), AT(halo, 8), AT(begin, 16), AT(shape, 40),
          AT(stride, 64), AT(device_offset, 88), AT(device_stride, 96), AT(is_dense, 120));
    FIXED(rill_value, 16, AT(bytes, 0), AT(size, 8));
    GROWS(rill_task_variant, 120, AT(size, 0), AT(backend, 8), AT(source, 16), AT(kernel, 24),
          AT(options, 32), AT(items, 40), AT(group, 64), AT(function, 88), AT(next, 96),
          AT(values, 104), AT(n_values, 112));
    GROWS(rill_task, 120, AT(size, 0), AT(name, 8), AT(cpu, 16), AT(arg, 24), AT(arg_size, 32),
          AT(access, 40), AT(n_access, 48), AT(done, 56), AT(priority, 64), AT(flags, 68),
          AT(after, 72), AT(n_after, 80), AT(event, 88), AT(device, 96), AT(variant, 104),
          AT(annotation, 112));
    GROWS(rill_failure, 32, AT(index, 0), AT(task, 8), AT(message, 16), AT(status, 24),
          AT(skipped, 28));
    FIXED(rill_shape, 16, AT(rank, 0), AT(dims, 8));
    FIXED(rill_axes, 16, AT(count, 0), AT(axes, 8));
    FIXED(rill_dims, 2040, AT(rank, 0), AT(at, 8));
    GROWS(rill_batch_item, 112, AT(index, 0), AT(context, 8), AT(name, 16), AT(data, 24),
          AT(tensor, 32), AT(bytes, 40), AT(position, 48), AT(scope, 56), AT(shared, 64),
          AT(out, 72), AT(call, 80), AT(attempt, 88), AT(target, 96), AT(has_more, 104));
    GROWS(rill_batch_failure, 48, AT(stage, 0), AT(cause, 8), AT(message, 16), AT(status, 24),
          AT(index, 32), AT(name, 40));
    GROWS(rill_batch_progress, 48, AT(done, 0), AT(failed, 8), AT(total, 16), AT(rate, 24),
          AT(seconds_left, 32), AT(is_last, 40));
    GROWS(rill_batch, 280, AT(size, 0), AT(read, 8), AT(compute, 16), AT(write, 24), AT(failed, 32),
          AT(progress, 40), AT(release, 48), AT(context, 56), AT(count, 64), AT(names, 72),
          AT(item_size, 80), AT(unordered, 88), AT(max_items, 96), AT(max_bytes, 104),
          AT(retries, 112), AT(max_failures, 120), AT(devices, 128), AT(n_devices, 136),
          AT(shared, 144), AT(n_shared, 152), AT(output, 160), AT(header, 168),
          AT(header_size, 176), AT(state, 184), AT(restart, 192), AT(settings, 200),
          AT(inputs, 208), AT(n_inputs, 216), AT(delegate, 224), AT(delegate_context, 232),
          AT(max_delegated, 240), AT(random_access, 248), AT(incremental, 256), AT(targets, 264),
          AT(may_remove, 272));
    GROWS(rill_file_options, 72, AT(size, 0), AT(format, 8), AT(dtype, 12), AT(copy, 16),
          AT(max_header, 24), AT(max_rank, 32), AT(max_nesting, 40), AT(max_members, 48),
          AT(max_bytes, 56), AT(map, 64));
    GROWS(rill_tensor_info, 32, AT(name, 0), AT(dtype, 8), AT(shape, 16));
    FIXED(rill_metadata, 16, AT(key, 0), AT(value, 8));
    FIXED(rill_named_tensor, 16, AT(name, 0), AT(tensor, 8));
    GROWS(rill_save_options, 56, AT(size, 0), AT(format, 8), AT(compress, 12), AT(typed_fields, 16),
          AT(metadata, 24), AT(n_metadata, 32), AT(fill, 40), AT(context, 48));
    FIXED(rill_array, 32, AT(dtype, 0), AT(shape, 8), AT(elements, 24));
    GROWS(rill_op, 80, AT(size, 0), AT(name, 8), AT(shape, 16), AT(cpu, 24), AT(gradient, 32),
          AT(arg, 40), AT(arg_size, 48), AT(done, 56), AT(annotation, 64), AT(priority, 72),
          AT(flags, 76));
    GROWS(rill_program_options, 48, AT(size, 0), AT(name, 8), AT(plans, 16), AT(drop, 24),
          AT(skipped_passes, 32), AT(is_staged, 40));
    GROWS(rill_onnx_options, 56, AT(size, 0), AT(data_folder, 8), AT(given_up, 16),
          AT(independent_rows, 24), AT(seed, 32), AT(plans, 40), AT(skipped_passes, 48));
    FIXED(rill_onnx_value, 16, AT(name, 0), AT(type, 8));
    FIXED(rill_onnx_op, 16, AT(name, 0), AT(count, 8));
    GROWS(rill_onnx_info, 112, AT(producer, 0), AT(opset, 8), AT(inputs, 16), AT(outputs, 24),
          AT(n_inputs, 32), AT(n_outputs, 40), AT(ops, 48), AT(n_ops, 56), AT(weights, 64),
          AT(weight_bytes, 72), AT(files, 80), AT(n_files, 88), AT(unsupported, 96),
          AT(n_unsupported, 104));
    GROWS(rill_port, 32, AT(size, 0), AT(name, 8), AT(shape, 16), AT(dtype, 24), AT(flags, 28));
    GROWS(rill_plan_figures, 48, AT(size, 0), AT(kernels, 8), AT(tasks, 16), AT(arena_bytes, 24),
          AT(least_arena_bytes, 32), AT(constant_bytes, 40));
    GROWS(rill_window, 64, AT(size, 0), AT(stride, 8), AT(padding, 24), AT(dilation, 40),
          AT(groups, 56));
    GROWS(rill_quantization, 32, AT(size, 0), AT(axis, 8), AT(block, 16), AT(overflows, 24));
    GROWS(rill_conv_options, 160, AT(size, 0), AT(stride, 8), AT(padding, 32), AT(pad_before, 56),
          AT(pad_after, 80), AT(dilation, 104), AT(output_padding, 128), AT(groups, 152));
    GROWS(rill_pool_options, 144, AT(size, 0), AT(stride, 8), AT(padding, 32), AT(pad_before, 56),
          AT(pad_after, 80), AT(dilation, 104), AT(ceil_mode, 128), AT(exclude_padding, 136));
    GROWS(rill_resize_options, 120, AT(size, 0), AT(filter, 8), AT(coordinates, 12),
          AT(rounding, 16), AT(antialias, 20), AT(exclude_outside, 24), AT(cubic, 32),
          AT(scale, 40), AT(crop_start, 64), AT(crop_end, 88), AT(fill, 112));
    FIXED(rill_string, 16, AT(bytes, 0), AT(length, 8));
    FIXED(rill_resource, 96, AT(device, 0), AT(container, 16), AT(name, 32), AT(type_name, 48),
          AT(hash, 64), AT(count, 72), AT(dtypes, 80), AT(shapes, 88));
    GROWS(rill_variant_type, 64, AT(size, 0), AT(name, 8), AT(copy, 16), AT(free, 24),
          AT(equal, 32), AT(print, 40), AT(encode, 48), AT(decode, 56));
    FIXED(rill_variant, 16, AT(type, 0), AT(value, 8));
    FIXED(rill_random, 16, AT(seed, 0), AT(counter, 8));
    GROWS(rill_allocator, 56, AT(size, 0), AT(name, 8), AT(allocate, 16), AT(release, 24),
          AT(context, 32), AT(track, 40), AT(log, 48));
    GROWS(rill_storage, 80, AT(size, 0), AT(address, 8), AT(total_bytes, 16),
          AT(requested_bytes, 24), AT(allocated_bytes, 32), AT(allocator, 40),
          AT(allocation_id, 48), AT(references, 56), AT(initialized, 64), AT(single_reference, 65),
          AT(aligned, 66), AT(device_owned, 67), AT(reserved, 68), AT(strides, 72));
    GROWS(rill_describe_options, 32, AT(size, 0), AT(line_width, 8), AT(edge_count, 16),
          AT(summarize, 24), AT(one_line, 28));
}

TEST(the_plugin_interface_keeps_its_layout)
{
    FIXED(rill_step, 24, AT(opcode, 0), AT(dtype, 2), AT(n_args, 3), AT(args, 4), AT(constant, 8));
    FIXED(rill_operand, 24, AT(buffer, 0), AT(offset, 8), AT(strides, 16));
    FIXED(rill_map, 48, AT(rank, 0), AT(dims, 8), AT(n_inputs, 16), AT(inputs, 24), AT(n_steps, 32),
          AT(steps, 40));
    FIXED(rill_matrix, 40, AT(batch, 0), AT(lead, 24), AT(transposed, 32));
    FIXED(rill_product, 120, AT(m, 0), AT(n, 8), AT(k, 16), AT(rank, 24), AT(dims, 32), AT(a, 40),
          AT(b, 80));
    FIXED(rill_indexing, 64, AT(count, 0), AT(indices, 8), AT(values, 32), AT(wraps, 56));
    FIXED(rill_window_axis, 56, AT(input, 0), AT(output, 8), AT(size, 16), AT(stride, 24),
          AT(dilation, 32), AT(before, 40), AT(after, 48));
    FIXED(rill_windows, 288, AT(axes, 0), AT(groups, 168), AT(excludes_padding, 176),
          AT(channels_last, 184), AT(images, 192), AT(channels, 200), AT(outputs, 208),
          AT(values, 216), AT(weights, 240), AT(bias, 264));
    FIXED(rill_resize_axis, 48, AT(input, 0), AT(output, 8), AT(step, 16), AT(offset, 24),
          AT(divisor, 32), AT(stretch, 40));
    FIXED(rill_resizing, 208, AT(axes, 0), AT(filter, 144), AT(rounding, 148), AT(cubic, 152),
          AT(excludes_outside, 160), AT(images, 168), AT(channels, 176), AT(values, 184));
    FIXED(rill_integer_factors, 56, AT(a_dtype, 0), AT(b_dtype, 4), AT(a_zero, 8), AT(b_zero, 32));
    FIXED(rill_block_product, 144, AT(m, 0), AT(n, 8), AT(k, 16), AT(bits, 24), AT(block, 32),
          AT(values, 40), AT(packed, 64), AT(scales, 88), AT(zero_points, 112),
          AT(scale_dtype, 136), AT(zero_dtype, 140));
    GROWS(rill_kernel, 88, AT(name, 0), AT(kind, 8), AT(dtype, 12), AT(before, 16), AT(after, 24),
          AT(outer, 32), AT(extent, 40), AT(inner, 48), AT(epsilon, 56), AT(product, 64),
          AT(indexing, 72), AT(target, 80));
    FIXED(rill_packing, 112, AT(source, 0), AT(bytes, 8), AT(layout, 16));
    GROWS(rill_device_task, 40, AT(name, 0), AT(variant, 8), AT(n_buffers, 16), AT(arg, 24),
          AT(arg_size, 32));
    FIXED(rill_box_place, 48, AT(shape, 0), AT(origin, 24));
    FIXED(rill_box_copy, 120, AT(sizes, 0), AT(to, 24), AT(from, 72));
    FIXED(rill_span, 56, AT(queue, 0), AT(category, 8), AT(name, 16), AT(start, 24), AT(end, 32),
          AT(bytes, 40), AT(task, 48));
    GROWS(rill_host, 88, AT(size, 0), AT(fail, 8), AT(split, 16), AT(borrow, 24), AT(give_back, 32),
          AT(now, 40), AT(trace, 48), AT(defer_check, 56), AT(fail_check, 64), AT(traced_task, 72),
          AT(store, 80));
    GROWS(rill_device_info, 536, AT(description, 0), AT(memory, 512), AT(largest_buffer, 520),
          AT(shares_memory, 528));
    GROWS(rill_backend, 136, AT(size, 0), AT(count, 8), AT(is_gpu, 16), AT(open, 24), AT(close, 32),
          AT(allocate, 40), AT(release, 48), AT(upload, 56), AT(download, 64), AT(finish, 72),
          AT(accepts, 80), AT(run, 88), AT(run_task, 96), AT(share, 104), AT(map, 112),
          AT(unmap, 120), AT(tune, 128));
}

TEST(the_plugin_interface_keeps_its_numbers)
{
    NUMBERED_FROM_0(
        RILL_OP_LOAD, RILL_OP_CONSTANT, RILL_OP_RESULT, RILL_OP_CAST, RILL_OP_WHERE,
        RILL_OP_NEGATIVE, RILL_OP_ABS, RILL_OP_SQUARE, RILL_OP_ADD, RILL_OP_SUBTRACT,
        RILL_OP_MULTIPLY, RILL_OP_MAXIMUM, RILL_OP_MINIMUM, RILL_OP_DIVIDE, RILL_OP_SQRT,
        RILL_OP_EXP, RILL_OP_LOG, RILL_OP_TANH, RILL_OP_EQUAL, RILL_OP_NOT_EQUAL, RILL_OP_LESS,
        RILL_OP_LESS_EQUAL, RILL_OP_GREATER, RILL_OP_GREATER_EQUAL, RILL_OP_LOGICAL_AND,
        RILL_OP_LOGICAL_OR, RILL_OP_LOGICAL_NOT, RILL_OP_FLOOR_DIVIDE, RILL_OP_REMAINDER,
        RILL_OP_POW, RILL_OP_SIGN, RILL_OP_FLOOR, RILL_OP_CEIL, RILL_OP_TRUNC, RILL_OP_ROUND,
        RILL_OP_BITWISE_AND, RILL_OP_BITWISE_OR, RILL_OP_BITWISE_XOR, RILL_OP_BITWISE_LEFT_SHIFT,
        RILL_OP_BITWISE_RIGHT_SHIFT, RILL_OP_BITWISE_INVERT, RILL_OP_SIGNBIT, RILL_OP_COPYSIGN,
        RILL_OP_HYPOT, RILL_OP_ATAN2, RILL_OP_EXPM1, RILL_OP_LOG1P, RILL_OP_LOG2, RILL_OP_LOG10,
        RILL_OP_SIN, RILL_OP_COS, RILL_OP_TAN, RILL_OP_ASIN, RILL_OP_ACOS, RILL_OP_ATAN,
        RILL_OP_SINH, RILL_OP_COSH, RILL_OP_ASINH, RILL_OP_ACOSH, RILL_OP_ATANH, RILL_OP_ERF,
        RILL_OP_GELU, RILL_OP_REAL, RILL_OP_IMAG, RILL_OP_COMPLEX, RILL_OP_INDEX, RILL_OP_RANDOM);
    NUMBERED_FROM_0(RILL_KERNEL_MAP, RILL_KERNEL_SUM, RILL_KERNEL_PROD, RILL_KERNEL_MAX,
                    RILL_KERNEL_MIN, RILL_KERNEL_ARGMAX, RILL_KERNEL_ARGMIN, RILL_KERNEL_SOFTMAX,
                    RILL_KERNEL_STANDARDIZE, RILL_KERNEL_MATMUL, RILL_KERNEL_CUMULATIVE_SUM,
                    RILL_KERNEL_CUMULATIVE_PROD, RILL_KERNEL_SORT_UP, RILL_KERNEL_SORT_DOWN,
                    RILL_KERNEL_GATHER, RILL_KERNEL_SCATTER, RILL_KERNEL_PLACE, RILL_KERNEL_MEAN,
                    RILL_KERNEL_VARIANCE, RILL_KERNEL_DEVIATION, RILL_KERNEL_RMS_NORM,
                    RILL_KERNEL_NONFINITE_SUM, RILL_KERNEL_DOT, RILL_KERNEL_MATMUL_REDO);
    EXPECT(RILL_MAP_MAX_RANK == 64 && RILL_MAP_MAX_INPUTS == 16 && RILL_MAP_MAX_STEPS == 160);
    EXPECT_EQ(RILL_CHECK_TICKETS, 64);
}

TEST(constants_of_no_type_keep_their_values)
{
    EXPECT(RILL_READ == 1 && RILL_WRITE == 2 && RILL_READ_WRITE == 3 && RILL_COMMUTE == 7 &&
           RILL_REDUCE == 11);
    EXPECT(RILL_KIND_BOOL == 1 && RILL_KIND_SIGNED == 2 && RILL_KIND_UNSIGNED == 4 &&
           RILL_KIND_FLOAT == 8 && RILL_KIND_COMPLEX == 16 && RILL_KIND_FLOAT8 == 32 &&
           RILL_KIND_QUANTIZED == 64 && RILL_KIND_OBJECT == 128);
    EXPECT(RILL_CORNERS == 1 && RILL_FRAME == 2);
    EXPECT_EQ(RILL_BLOCKING, 1);
    EXPECT_EQ(RILL_OPEN, INT64_MIN);
    EXPECT_EQ(RILL_ALL_AXES.count, SIZE_MAX);
}
