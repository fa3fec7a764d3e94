# frozen_string_literal: true

require_relative "loop_kernel"

module Gpuarr
  # CUDA code that maps each element of its arguments to a value, and combines the values over any axes.
  # See docs/kernels.md.
  class ReductionKernel < LoopKernel
    # Nothing is compiled before the first call.
    # @param inputs [String] as for an {ElementwiseKernel}
    # @param outputs [String] in the same form, none of them +raw+
    # @param map [String] an expression of the inputs. It may read +i+, the element's position in row-major order of
    #   the reduced axes, and +n+, the number of elements along them
    # @param combine [String] an expression of +a+ and +b+, which come in any order and any grouping
    # @param identity [String] the value that +combine+ ignores
    # @param finish [String, nil] statements that set the outputs from +a+, +n+ and the inputs that are Ruby numbers;
    #   by default the first output is +a+
    # @param accumulator [String, nil] the type of +a+ and +b+, of at most 32 bytes; by default the first output's
    # @param name [String, Symbol] for error messages
    # @param preamble [String] functions, types and constants for the rest
    # @example
    #   ReductionKernel.new("T x", "T y", map: "x", combine: "a + b", identity: "0", name: "sum").name # => "sum"
    def initialize(inputs, outputs, map:, combine:, identity:, finish: nil, accumulator: nil, name: "kernel",
                   preamble: "")
      super(inputs, outputs, name, preamble)
      unfit = @outputs.find { |output| output.raw? || output.name == "a" }
      raise ArgumentError, "the output #{unfit.name} of a reduction must not be raw, or be named a" if unfit

      pieces = { map:, combine:, identity:, finish: finish || "#{@outputs.first.name} = a" }
      @pieces = pieces.merge({ accumulator: }.compact).to_h { |label, code| [label, KernelSource.piece(label, code)] }
      # Positions keep the axes from being reordered, so they are counted only if the map, or a macro, may read them.
      @counts_positions = @pieces.fetch(:map).match?(/\bi\b/) || @preamble.include?("define")
    end

    # Runs the kernel. It waits for the GPU only to return numbers.
    # @param arguments [Array<NArray, Array, Numeric>] the inputs, which are broadcast
    # @param axis [Integer, Range, Array<Integer>, nil] the axes to reduce; by default all
    # @param keepdims [Boolean] whether they stay, with length 1
    # @return [NArray, Numeric, Array] the output, or all of them; a number where no axis is left
    # @raise [CompileError] if the code does not compile
    # @raise [DeviceError] if there is no GPU
    def call(*arguments, axis: nil, keepdims: false)
      prepared = prepare_call(arguments, axis, keepdims)
      Native.require_gpu(name)
      results = Native.run_kernel(*prepared).map(&:extract)
      results.size == 1 ? results.first : results
    end

    # Compiles what {#call} would run for these arguments, and runs nothing. It needs NVRTC, but no GPU.
    # @return [String] the whole CUDA source
    # @raise [CompileError]
    def check(*arguments, axis: nil, keepdims: false) = Native.check_kernel(*prepare_call(arguments, axis, keepdims))

    private

    def prepare_call(arguments, axis, keepdims)
      check_count(arguments, @inputs.size)
      [*prepare_inputs(arguments), nil, [axis, keepdims, @counts_positions]]
    end

    def functions(slots)
      numbers = slots.filter_map do |parameter, type, form|
        "#{KernelParameter.computed(type)} #{parameter.name unless parameter.name == "a"}" if form == :number
      end
      <<~CUDA
        typedef #{@pieces.fetch(:accumulator) { KernelParameter.computed(slots[@inputs.size][1]) }} Accumulator;
        inline Accumulator identity() { return #{@pieces[:identity]}; }
        #{function_of_element("Accumulator map", slots, [])}return #{@pieces[:map]}; }
        inline Accumulator combine(Accumulator a, Accumulator b) { return #{@pieces[:combine]}; }
        inline void finish(#{["Accumulator a", *numbers, built_in("n"), *declare_outputs(slots)].join(", ")}) {
        {#{@pieces[:finish]};}}
      CUDA
    end
  end
end
