/* Tensors in files, and in the same formats in memory. See docs/files.md.
 *
 * Reading and writing wait for the disk. Each failure's message names the file and the cause. A
 * damaged file is RILL_ERR_FORMAT, a sound one that Rill cannot hold is RILL_ERR_UNSUPPORTED, and
 * one past a limit is RILL_ERR_LIMIT.
 */
#ifndef RILL_FILES_H
#define RILL_FILES_H

#include <rill/tensor.h>
#include <stdio.h>

RILL_BEGIN_DECLS

typedef enum rill_format {
    RILL_FORMAT_NPY = 1,
    RILL_FORMAT_NPZ = 2,
    RILL_FORMAT_SAFETENSORS = 3,
    RILL_FORMAT_TENSORPROTO = 4,
    RILL_FORMAT_JSON = 5
} rill_format;

/* ---- Reading ---- */

/**
 * Copy one tensor to the scope's device; a NULL `name` means the only one. Waits for the file.
 */
RILL_API rill_tensor *rill_load(rill_scope *s, const char *path, const char *name);

typedef struct rill_file_options {
    size_t size;
    rill_format format RILL_ZERO; /**< by default, from the content, or else the extension */
    rill_dtype dtype RILL_ZERO;   /**< for JSON's numbers */
    size_t copy RILL_ZERO;        /**< 1 overrides `map` */
    size_t max_header RILL_ZERO;  /**< bytes of headers; 128 MiB, or more for JSON and protobuf */
    size_t max_rank RILL_ZERO;    /**< RILL_MAX_RANK, which is also the most */
    size_t max_nesting RILL_ZERO; /**< of JSON, or of variants; 100, which is also the most */
    size_t max_members RILL_ZERO; /**< tensors in the file; 2^20 */
    size_t max_bytes RILL_ZERO;   /**< of one tensor; the larger of 4 GiB and 32 times the file */
    /** 1 maps large tensors. The file must then not be changed in place while one of them lives. */
    size_t map RILL_ZERO;
} rill_file_options;

#define RILL_FILE_OPTIONS(...) RILL_SIZED(rill_file_options, __VA_ARGS__)

/** An open file serves any thread, and a forked child. What it lends is valid until it is closed.
 */
typedef struct rill_file rill_file;

/** Read a file's list of tensors. NULL options mean the defaults. */
RILL_API rill_file *rill_file_open(const char *path, const rill_file_options *options);

/** The same for a file's bytes, which are copied. */
RILL_API rill_file *rill_file_open_memory(const void *bytes, size_t size,
                                          const rill_file_options *options);

/** Tensors that were loaded stay valid. */
RILL_API void rill_file_close(rill_file *file);

typedef struct rill_tensor_info {
    const char *name; /**< any bytes, so escape it to print it; NULL in a format with no names */
    rill_dtype dtype; /**< 0 if Rill cannot hold it; loading it says why */
    rill_shape shape;
} rill_tensor_info;

/** The file's tensors, in its own order. An entry past the last is NULL. */
RILL_API size_t rill_file_count(const rill_file *file);
RILL_API const rill_tensor_info *rill_file_entry(const rill_file *file, size_t index);

typedef struct rill_metadata {
    const char *key, *value;
} rill_metadata;

/** A safetensors file's metadata; other formats have a `*count` of 0. */
RILL_API const rill_metadata *rill_file_metadata(const rill_file *file, size_t *count);

/** rill_load(), from an open file. It fails if the file has been changed in place since. */
RILL_API rill_tensor *rill_file_load(rill_scope *s, rill_file *file, const char *name);

/** Reads a tensor a few rows at a time. It serves one thread, and is closed before its file. */
typedef struct rill_rows rill_rows;

/** NULL on failure, or if the tensor has no axis. */
RILL_API rill_rows *rill_rows_open(rill_file *file, const char *name);
RILL_API void rill_rows_close(rill_rows *rows);

/**
 * Rows `start` to `stop` of the first axis. Each call starts at or after the end of the one before.
 * Row-major numbers in npy, npz and safetensors take only that much memory; any other tensor is
 * loaded whole by the first call. An npz's checksum is checked with the last row.
 */
RILL_API rill_tensor *rill_rows_read(rill_scope *s, rill_rows *rows, int64_t start, int64_t stop);

/* ---- Writing ---- */

/**
 * Write `t` in the format that the extension names. Waits for its value, and for the disk. The
 * file is replaced whole or not at all, and keeps its permissions.
 */
RILL_API rill_status rill_save(const char *path, rill_tensor *t);

typedef struct rill_named_tensor {
    const char *name; /**< NULL gives the Nth tensor the name "arr_N", if the format has names */
    rill_tensor *tensor;
} rill_named_tensor;

typedef struct rill_save_options {
    size_t size;
    rill_format format RILL_ZERO;  /**< by default, from the extension */
    uint32_t compress RILL_ZERO;   /**< 1 deflates an npz */
    size_t typed_fields RILL_ZERO; /**< 1 gives a TensorProto those, and no tensor_content */
    const rill_metadata *metadata RILL_ZERO; /**< for safetensors; other formats refuse it */
    size_t n_metadata RILL_ZERO;
    /**
     * For an npz that is larger than memory: gives the row-major bytes of the tensor at `index`, a
     * piece at a time. The tensors then give only their dtypes and shapes, so rill_empty() will do.
     */
    rill_status (*fill)(size_t index, uint64_t offset, void *bytes, size_t size,
                        void *context) RILL_ZERO;
    void *context RILL_ZERO;
} rill_save_options;

#define RILL_SAVE_OPTIONS(...) RILL_SIZED(rill_save_options, __VA_ARGS__)

/** rill_save(), for any number of tensors in npz and safetensors, and for one in the others. */
RILL_API rill_status rill_save_all(const char *path, const rill_named_tensor tensors[], size_t n,
                                   const rill_save_options *options);

/** The same into `*bytes`; undo with free(). The options must name a format. */
RILL_API rill_status rill_save_memory(const rill_named_tensor tensors[], size_t n,
                                      const rill_save_options *options, void **bytes, size_t *size);

typedef rill_status rill_write_fn(FILE *out, void *context);

/**
 * Replace a file of any kind as rill_save() does. `write` fills the new one, and leaves it open. If
 * that fails, or any write to `out` does, the old file stays.
 */
RILL_API rill_status rill_replace_file(const char *path, rill_write_fn *write, void *context);

/* ---- TensorShapeProto ---- */

/** Decode a message into `dims`. */
RILL_API rill_status rill_shape_from_proto(const void *bytes, size_t size, rill_dims *dims);

/** Encode one. Undo `*bytes` with free(). */
RILL_API rill_status rill_shape_to_proto(rill_shape shape, void **bytes, size_t *size);

/* ---- DLPack 1.x. These need no header of DLPack's, and work beside one. ---- */

struct DLManagedTensorVersioned;

/**
 * Use another library's host memory, with any strides and no copy. Leave it unchanged until its
 * deleter is called: once, on any thread, even if this fails.
 */
RILL_API rill_tensor *rill_from_dlpack(rill_scope *s, struct DLManagedTensorVersioned *managed);

/**
 * A row-major copy of `t` on the host, which its consumer may change. Waits for the value. Undo
 * with the result's deleter, which may be after the runtime's end. NULL on failure.
 */
RILL_API struct DLManagedTensorVersioned *rill_to_dlpack(rill_tensor *t);

/**
 * The same, but it lends `t`'s own memory and strides, and copies only from a device. Nothing may
 * write to that memory. It is marked read-only, which PyTorch ignores.
 */
RILL_API struct DLManagedTensorVersioned *rill_lend_dlpack(rill_tensor *t);

RILL_END_DECLS
#endif
