<abi-corpus version='2.1' architecture='elf-amd-x86_64' soname='librill-mpi.so.1'>
  <elf-function-symbols>
    <elf-symbol name='rill_mpi_all_gather' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_all_gather_tensor' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_all_reduce' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_all_reduce_tensor' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_batch_run' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_broadcast' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_broadcast_tensor' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_disown' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_free' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_new' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_own' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_rank' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_receive' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_receive_tensor' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_runtime' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_scatter' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_scatter_tensor' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_send' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_send_tensor' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_size' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_submit' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='rill_mpi_warning' version='RILL_1.0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='cluster.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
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
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <class-decl name='rill_allocator' size-in-bits='448' is-struct='yes' visibility='default' id='53fa0ace'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='allocate' type-id='ee703720' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='release' type-id='242fa526' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='track' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='log' type-id='f30b7aa7' visibility='default'/>
      </data-member>
    </class-decl>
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
    <typedef-decl name='MPI_Comm' type-id='ede5c707' id='0013bf71'/>
    <typedef-decl name='rill_mpi' type-id='b9bd0f0f' id='cc2e5efa'/>
    <typedef-decl name='rill_options' type-id='bc84e6f9' id='f62b850c'/>
    <typedef-decl name='rill_runtime' type-id='e2581d07' id='3bdb889a'/>
    <typedef-decl name='rill_status' type-id='da419f58' id='8f2c562c'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='53fa0ace' const='yes' id='d79765eb'/>
    <pointer-type-def type-id='d79765eb' size-in-bits='64' id='24552ed3'/>
    <qualified-type-def type-id='cc2e5efa' const='yes' id='c264ee2a'/>
    <pointer-type-def type-id='c264ee2a' size-in-bits='64' id='04e2aa00'/>
    <qualified-type-def type-id='f62b850c' const='yes' id='9a421afc'/>
    <pointer-type-def type-id='9a421afc' size-in-bits='64' id='ac103ee2'/>
    <pointer-type-def type-id='7f6f351f' size-in-bits='64' id='ede5c707'/>
    <pointer-type-def type-id='cc2e5efa' size-in-bits='64' id='c9632e57'/>
    <pointer-type-def type-id='3bdb889a' size-in-bits='64' id='3eb7cdbf'/>
    <pointer-type-def type-id='b3738d83' size-in-bits='64' id='f30b7aa7'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <pointer-type-def type-id='1a81754c' size-in-bits='64' id='242fa526'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='f588b6ce' size-in-bits='64' id='ee703720'/>
    <class-decl name='ompi_communicator_t' is-struct='yes' visibility='default' is-declaration-only='yes' id='7f6f351f'/>
    <class-decl name='rill_runtime' is-struct='yes' visibility='default' is-declaration-only='yes' id='e2581d07'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='rill_mpi_new' mangled-name='rill_mpi_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_new@@RILL_1.0'>
      <parameter type-id='0013bf71'/>
      <parameter type-id='ac103ee2'/>
      <return type-id='c9632e57'/>
    </function-decl>
    <function-decl name='rill_mpi_free' mangled-name='rill_mpi_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_free@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_mpi_runtime' mangled-name='rill_mpi_runtime' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_runtime@@RILL_1.0'>
      <parameter type-id='04e2aa00'/>
      <return type-id='3eb7cdbf'/>
    </function-decl>
    <function-decl name='rill_mpi_rank' mangled-name='rill_mpi_rank' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_rank@@RILL_1.0'>
      <parameter type-id='04e2aa00'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='rill_mpi_size' mangled-name='rill_mpi_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_size@@RILL_1.0'>
      <parameter type-id='04e2aa00'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='rill_mpi_warning' mangled-name='rill_mpi_warning' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_warning@@RILL_1.0'>
      <parameter type-id='04e2aa00'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <class-decl name='rill_mpi' is-struct='yes' visibility='default' is-declaration-only='yes' id='b9bd0f0f'/>
    <function-type size-in-bits='64' id='b3738d83'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='1a81754c'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='f588b6ce'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='eaa32e2f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='data.c' language='LANG_C11'>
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
    <enum-decl name='rill_mpi_op' id='0683cf2c'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='RILL_MPI_SUM' value='1'/>
      <enumerator name='RILL_MPI_PROD' value='2'/>
      <enumerator name='RILL_MPI_MIN' value='3'/>
      <enumerator name='RILL_MPI_MAX' value='4'/>
    </enum-decl>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='rill_data' type-id='b3938491' id='ca2ea452'/>
    <typedef-decl name='rill_dtype' type-id='ef8e3366' id='8d1565c2'/>
    <typedef-decl name='rill_group' type-id='58ff1bf8' id='1a5ed8d5'/>
    <typedef-decl name='rill_mpi_op' type-id='0683cf2c' id='522a8a00'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <pointer-type-def type-id='ca2ea452' size-in-bits='64' id='7e9c08c9'/>
    <pointer-type-def type-id='1a5ed8d5' size-in-bits='64' id='4e70035e'/>
    <class-decl name='rill_data' is-struct='yes' visibility='default' is-declaration-only='yes' id='b3938491'/>
    <class-decl name='rill_group' is-struct='yes' visibility='default' is-declaration-only='yes' id='58ff1bf8'/>
    <function-decl name='rill_mpi_send' mangled-name='rill_mpi_send' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_send@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
      <parameter type-id='4e70035e'/>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_mpi_receive' mangled-name='rill_mpi_receive' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_receive@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
      <parameter type-id='4e70035e'/>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_mpi_broadcast' mangled-name='rill_mpi_broadcast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_broadcast@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
      <parameter type-id='4e70035e'/>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_mpi_all_reduce' mangled-name='rill_mpi_all_reduce' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_all_reduce@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
      <parameter type-id='4e70035e'/>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='522a8a00'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_mpi_all_gather' mangled-name='rill_mpi_all_gather' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_all_gather@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
      <parameter type-id='4e70035e'/>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='7e9c08c9'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_mpi_scatter' mangled-name='rill_mpi_scatter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_scatter@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
      <parameter type-id='4e70035e'/>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='8f2c562c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='dealer.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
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
    <typedef-decl name='rill_call' type-id='9473cfa5' id='16b04146'/>
    <typedef-decl name='rill_device' type-id='725585af' id='cadcb344'/>
    <typedef-decl name='rill_scope' type-id='8ec15eef' id='67b49196'/>
    <typedef-decl name='rill_stage_fn' type-id='26179971' id='e45c70a9'/>
    <typedef-decl name='rill_tensor' type-id='5077aa50' id='d529e33b'/>
    <pointer-type-def type-id='aa12d1ba' size-in-bits='64' id='822cd80b'/>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <qualified-type-def type-id='26a90f95' const='yes' id='57de658a'/>
    <pointer-type-def type-id='57de658a' size-in-bits='64' id='f319fae0'/>
    <qualified-type-def type-id='09a6fb6e' const='yes' id='214f7cde'/>
    <pointer-type-def type-id='214f7cde' size-in-bits='64' id='6421b41c'/>
    <qualified-type-def type-id='21a5b793' const='yes' id='ba072ba3'/>
    <pointer-type-def type-id='ba072ba3' size-in-bits='64' id='624988ab'/>
    <qualified-type-def type-id='ce3f409c' const='yes' id='b0ea236c'/>
    <pointer-type-def type-id='b0ea236c' size-in-bits='64' id='c6958732'/>
    <pointer-type-def type-id='dc4f07c4' size-in-bits='64' id='ef4dec8f'/>
    <pointer-type-def type-id='16b04146' size-in-bits='64' id='ba9968c5'/>
    <pointer-type-def type-id='cadcb344' size-in-bits='64' id='5b443b37'/>
    <qualified-type-def type-id='5b443b37' const='yes' id='42ae1764'/>
    <pointer-type-def type-id='42ae1764' size-in-bits='64' id='460eafca'/>
    <pointer-type-def type-id='67b49196' size-in-bits='64' id='9182a207'/>
    <pointer-type-def type-id='e45c70a9' size-in-bits='64' id='4fe66a9c'/>
    <pointer-type-def type-id='d529e33b' size-in-bits='64' id='580cb856'/>
    <qualified-type-def type-id='580cb856' const='yes' id='6debf9c9'/>
    <pointer-type-def type-id='6debf9c9' size-in-bits='64' id='ed7a6059'/>
    <pointer-type-def type-id='bfe33505' size-in-bits='64' id='2cba5771'/>
    <pointer-type-def type-id='824690af' size-in-bits='64' id='fc727033'/>
    <pointer-type-def type-id='2af7744c' size-in-bits='64' id='6b8cb2d6'/>
    <pointer-type-def type-id='d1826c4a' size-in-bits='64' id='aad21f54'/>
    <class-decl name='rill_call' is-struct='yes' visibility='default' is-declaration-only='yes' id='9473cfa5'/>
    <class-decl name='rill_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='725585af'/>
    <class-decl name='rill_group' is-struct='yes' visibility='default' is-declaration-only='yes' id='58ff1bf9'/>
    <class-decl name='rill_scope' is-struct='yes' visibility='default' is-declaration-only='yes' id='8ec15eef'/>
    <class-decl name='rill_tensor' is-struct='yes' visibility='default' is-declaration-only='yes' id='5077aa50'/>
    <class-decl name='_IO_FILE' is-struct='yes' visibility='default' is-declaration-only='yes' id='ec1ed955'/>
    <function-decl name='rill_mpi_batch_run' mangled-name='rill_mpi_batch_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_batch_run@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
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
  <abi-instr address-size='64' path='owners.c' language='LANG_C11'>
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
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='rill_access' type-id='80654f0f' id='3538d384'/>
    <typedef-decl name='rill_event' type-id='cb0da3fb' id='16f3e63e'/>
    <typedef-decl name='rill_task' type-id='df55bbd0' id='1f4226ef'/>
    <typedef-decl name='rill_task_fn' type-id='e23595b8' id='da8b08c4'/>
    <typedef-decl name='rill_task_variant' type-id='d4fa342e' id='355ea7e1'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <qualified-type-def type-id='3538d384' const='yes' id='942c4174'/>
    <pointer-type-def type-id='942c4174' size-in-bits='64' id='9faae6fa'/>
    <qualified-type-def type-id='1f4226ef' const='yes' id='829bc35f'/>
    <pointer-type-def type-id='829bc35f' size-in-bits='64' id='1034b12f'/>
    <qualified-type-def type-id='d4fa342e' const='yes' id='2482a351'/>
    <qualified-type-def type-id='355ea7e1' const='yes' id='2482a352'/>
    <pointer-type-def type-id='2482a351' size-in-bits='64' id='f4a75aa2'/>
    <pointer-type-def type-id='2482a352' size-in-bits='64' id='f4a75aa1'/>
    <pointer-type-def type-id='16f3e63e' size-in-bits='64' id='0f96332b'/>
    <qualified-type-def type-id='0f96332b' const='yes' id='da536c60'/>
    <pointer-type-def type-id='da536c60' size-in-bits='64' id='fb53787e'/>
    <pointer-type-def type-id='0f96332b' size-in-bits='64' id='8a724a93'/>
    <pointer-type-def type-id='da8b08c4' size-in-bits='64' id='331d97fd'/>
    <pointer-type-def type-id='1f47f6e0' size-in-bits='64' id='92977b1a'/>
    <pointer-type-def type-id='7d3c965f' size-in-bits='64' id='3ce78d0b'/>
    <qualified-type-def type-id='eaa32e2f' const='yes' id='83be723c'/>
    <pointer-type-def type-id='83be723c' size-in-bits='64' id='7acd98a2'/>
    <class-decl name='rill_call' is-struct='yes' visibility='default' is-declaration-only='yes' id='9473cfa6'/>
    <class-decl name='rill_data' is-struct='yes' visibility='default' is-declaration-only='yes' id='b3938492'/>
    <class-decl name='rill_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='725585b0'/>
    <class-decl name='rill_event' is-struct='yes' visibility='default' is-declaration-only='yes' id='cb0da3fb'/>
    <class-decl name='rill_group' is-struct='yes' visibility='default' is-declaration-only='yes' id='58ff1bfa'/>
    <function-decl name='rill_mpi_own' mangled-name='rill_mpi_own' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_own@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
      <parameter type-id='7e9c08c9'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_mpi_disown' mangled-name='rill_mpi_disown' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_disown@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
      <parameter type-id='7e9c08c9'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='rill_mpi_submit' mangled-name='rill_mpi_submit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_submit@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
      <parameter type-id='4e70035e'/>
      <parameter type-id='1034b12f'/>
      <return type-id='8f2c562c'/>
    </function-decl>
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
    <function-type size-in-bits='64' id='7d3c965f'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='8f2c562c'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='tensors.c' language='LANG_C11'>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='rill_shape' size-in-bits='128' is-struct='yes' visibility='default' id='79236f92'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='rank' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dims' type-id='505bed1a' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='rill_shape' type-id='79236f92' id='0275171f'/>
    <qualified-type-def type-id='9da381c4' const='yes' id='f07b7694'/>
    <pointer-type-def type-id='f07b7694' size-in-bits='64' id='505bed1a'/>
    <class-decl name='rill_group' is-struct='yes' visibility='default' is-declaration-only='yes' id='58ff1bfb'/>
    <class-decl name='rill_scope' is-struct='yes' visibility='default' is-declaration-only='yes' id='8ec15ef0'/>
    <class-decl name='rill_tensor' is-struct='yes' visibility='default' is-declaration-only='yes' id='5077aa51'/>
    <function-decl name='rill_mpi_send_tensor' mangled-name='rill_mpi_send_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_send_tensor@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
      <parameter type-id='4e70035e'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='8f2c562c'/>
    </function-decl>
    <function-decl name='rill_mpi_receive_tensor' mangled-name='rill_mpi_receive_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_receive_tensor@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
      <parameter type-id='9182a207'/>
      <parameter type-id='8d1565c2'/>
      <parameter type-id='0275171f'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_mpi_broadcast_tensor' mangled-name='rill_mpi_broadcast_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_broadcast_tensor@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_mpi_all_reduce_tensor' mangled-name='rill_mpi_all_reduce_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_all_reduce_tensor@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='522a8a00'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_mpi_all_gather_tensor' mangled-name='rill_mpi_all_gather_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_all_gather_tensor@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <return type-id='580cb856'/>
    </function-decl>
    <function-decl name='rill_mpi_scatter_tensor' mangled-name='rill_mpi_scatter_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='rill_mpi_scatter_tensor@@RILL_1.0'>
      <parameter type-id='c9632e57'/>
      <parameter type-id='9182a207'/>
      <parameter type-id='580cb856'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='580cb856'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
