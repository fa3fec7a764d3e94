# frozen_string_literal: true

require_relative "c_parameter"
require_relative "c_struct"

module Gpuarr
  # A whole CUDA kernel, launched on a grid of your choice. The arguments are checked against the parameters that the
  # compiler found, but nothing checks the indices that the code uses. See docs/kernels.md.
  class RawKernel
    # CUDA's limits.
    LARGEST_GRID = [2**31 - 1, 65_535, 65_535].freeze
    LARGEST_BLOCK = [1024, 1024, 64].freeze
    MOST_THREADS = 1024
    # The kernel that describes the parameters, and the numbers that it may write.
    DESCRIBER = "gpuarr_describe"
    DESCRIPTION = [128, 4].freeze
    private_constant :LARGEST_GRID, :LARGEST_BLOCK, :MOST_THREADS, :DESCRIBER, :DESCRIPTION

    # @return [String]
    attr_reader :name

    # Nothing is compiled before the first call.
    # @param source [String] CUDA C++ with no +#include+
    # @param name [String, Symbol] of an <tt>extern "C" __global__</tt> function in it
    # @param structs [Hash{String, Symbol => Class}] record types to declare as packed C structs, by their names there
    # @example
    #   RawKernel.new('extern "C" __global__ void clear(float* x) { x[threadIdx.x] = 0; }', "clear").name # => "clear"
    def initialize(source, name, structs: {})
      @name = KernelSource.identifier(name, "a kernel's name")
      @source = <<~CUDA.freeze
        #include "signature.cuh"
        #{structs.map { |struct, type| CStruct.definition(struct, type) }.join}#{KernelSource.piece("source", source)}
        extern "C" __global__ void #{DESCRIBER}(int* _to) { gpuarr_signature::describe((decltype(#{@name})*)0, _to); }
      CUDA
    end

    # Launches the kernel. It does not wait for the GPU.
    # @param arguments [Array<NArray, Numeric, Boolean>] an array for each pointer, which the kernel sees in row-major
    #   order and may write unless the pointer is to +const+; a number for each number; a record for each struct
    # @param grid [Integer, Array<Integer>] blocks along up to three axes; with none, nothing runs
    # @param block [Integer, Array<Integer>] threads along up to three axes
    # @param shared [Integer] bytes of dynamic shared memory for each block
    # @return [nil]
    # @raise [CompileError] if the source does not compile
    # @raise [DeviceError] if there is no GPU
    def call(*arguments, grid:, block:, shared: 0)
      geometry = geometry_of(grid, block, shared)
      Native.require_gpu(name)
      packed = pack(arguments)
      Native.run_raw_kernel(@source, name, geometry, *packed) unless geometry.take(3).include?(0)
    end

    # Compiles the source, and runs nothing. It needs NVRTC, but no GPU.
    # @return [String] the whole CUDA source
    # @raise [CompileError]
    def check = Native.check_raw_kernel(@source, name)

    # @return [String]
    def inspect = "#<#{self.class} #{name}>"

    private

    def geometry_of(grid, block, shared)
      threads = lengths("block", block, 1, LARGEST_BLOCK)
      raise ArgumentError, "block #{threads} has over #{MOST_THREADS} threads" if threads.reduce(:*) > MOST_THREADS
      unless shared.is_a?(Integer) && shared.between?(0, 2**31 - 1)
        raise ArgumentError, "shared must be a number of bytes, not #{Native.describe(shared)}"
      end

      [*lengths("grid", grid, 0, LARGEST_GRID), *threads, shared]
    end

    def lengths(role, given, least, largest)
      return [given, 1, 1] if given.is_a?(Integer) && given >= least && given <= largest[0]

      if given.is_a?(Array) && given.size.between?(1, 3) &&
         given.zip(largest).all? { _1.is_a?(Integer) && _1.between?(least, _2) }
        return given + [1] * (3 - given.size)
      end

      raise ArgumentError, "#{role} must be up to three Integers from #{least} to #{largest}, " \
                           "not #{Native.describe(given)}"
    end

    # The bytes of the parameters, the arrays that they point to, and where those pointers are.
    def pack(arguments)
      unless arguments.size == parameters.size
        raise ArgumentError,
              "wrong number of arguments to #{name} (given #{arguments.size}, expected #{parameters.size})"
      end

      packed = [String.new, [], []]
      parameters.zip(arguments) do |parameter, value|
        parameter.pack(value, packed[0]) { |loan, offset| [packed[1] << loan, packed[2] << offset] }
      end
      packed
    end

    def parameters
      @parameters ||= begin
        table = Int32.zeros(*DESCRIPTION)
        Native.run_raw_kernel(@source, DESCRIBER, [1, 1, 1, 1, 1, 1, 0], [0].pack("J"), [[table, true, 4]], [0])
        table.to_a.take_while { |access, *| access.nonzero? }
             .map.with_index(1) { |row, number| CParameter.new("parameter #{number} of #{name}", *row) }
      end
    end
  end
end
