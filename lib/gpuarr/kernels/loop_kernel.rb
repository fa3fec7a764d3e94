# frozen_string_literal: true

require_relative "parameter"

module Gpuarr
  # What {ElementwiseKernel} and {ReductionKernel} share: parameters, and the source for each choice of their types.
  # @api private
  class LoopKernel
    # With their layouts, this many fit in the 4 KB that CUDA allows.
    MOST_PARAMETERS = 32

    # @return [String] the name in error messages
    attr_reader :name

    def initialize(inputs, outputs, name, preamble)
      @name = KernelSource.identifier(name, "a kernel's name")
      @inputs = KernelParameter.list(inputs)
      @outputs = KernelParameter.list(outputs)
      @parameters = @inputs + @outputs
      @preamble = KernelSource.piece("preamble", preamble)
      @sources = {}
      @by_classes = {}.compare_by_identity
      check_parameters
    end

    # @return [String]
    def inspect = "#<#{self.class} #{name}(#{@inputs.map(&:name).join(", ")}) -> #{@outputs.map(&:name).join(", ")}>"

    private

    def check_parameters
      raise ArgumentError, "#{name} needs an output" if @outputs.empty?
      raise ArgumentError, "#{name} has over #{MOST_PARAMETERS} parameters" if @parameters.size > MOST_PARAMETERS

      names = @parameters.map(&:name) + @parameters.select(&:generic?).map(&:type).uniq
      repeated = names.find { |each| names.count(each) > 1 }
      raise ArgumentError, "#{name} uses the name #{repeated} twice" if repeated
    end

    def check_count(values, *counts)
      return if counts.include?(values.size)

      raise ArgumentError,
            "wrong number of arguments to #{name} (given #{values.size}, expected #{counts.join(" or ")})"
    end

    # The class of each parameter. A letter is that of its first array, or else the one that holds its numbers.
    def types_for(values)
      letters = {}
      @parameters.zip(values) do |parameter, value|
        letters[parameter.type] ||= KernelParameter.class_of(value) if parameter.generic? && value.is_a?(NArray)
      end
      @parameters.map { |each| each.type_in(letters) || (letters[each.type] = type_of_numbers(each.type, values)) }
    end

    def type_of_numbers(letter, values)
      numbers = @inputs.zip(values).filter_map { |parameter, value| value if parameter.type == letter }
      type = NArray.array_type(numbers) unless numbers.empty?
      return type if KernelParameter::NAMES.key?(type)

      raise TypeError, "no argument of #{name} says which class #{letter} is: give it an array of numbers"
    end

    # As {#prepare}, for a call with no outputs given. The classes of its values usually decide all the rest.
    def prepare_inputs(values)
      known = values.reduce(@by_classes) { |branch, value| branch[value.class] ||= {}.compare_by_identity }
      text, types, results = known[:call]
      return [text, values.zip(types).map { _1.is_a?(NArray) ? _1 : [_2, _1] }, [], results] if text

      types = types_for(values)
      prepare(values, types).tap { known[:call] = [_1.first, types, _1.last] if decided_by_classes?(values) }
    end

    def decided_by_classes?(values)
      arrays, others = @inputs.zip(values).partition { |_, value| value.is_a?(NArray) }
      @inputs.none?(&:raw?) && others.all? do |parameter, value|
        value.is_a?(Numeric) && (!parameter.generic? || arrays.any? { |other, _| other.type == parameter.type })
      end
    end

    # The arguments of the native call, up to the shape. +values+ has +nil+ for an output with no values to start from.
    def prepare(values, types)
      loans = []
      arguments = @parameters.each_with_index.map do |parameter, at|
        is_output = at >= @inputs.size
        next if is_output && values[at].nil?

        value = parameter.accept(values[at], types[at])
        parameter.raw? ? (loans << [value, is_output, 1]).size - 1 : value
      end
      results = (@inputs.size...types.size).filter_map { |at| types[at] unless @parameters[at].raw? }
      forms = arguments.map { |argument| argument.is_a?(Array) ? :number : argument && :array }
      [@sources[[types, forms]] ||= source(types, forms), arguments.compact, loans, results]
    end

    # The user's macros end with their code, so that they cannot change the loop around it.
    def source(types, forms)
      letters = @parameters.zip(types).filter_map do |parameter, type|
        "typedef #{KernelParameter.computed(type)} #{parameter.type};\n" if parameter.generic?
      end
      code = "namespace user {\n#{letters.uniq.join}#{@preamble}#{functions(@parameters.zip(types, forms))}}\n"
      code + code.scan(/^\s*#\s*define\s+(\w+)/).map { |(macro)| "#undef #{macro}\n" }.join
    end

    # The head of a function that takes an element's arguments, and the lines that begin it.
    def function_of_element(head, slots, last)
      declared = slots.each_with_index.filter_map { |(*slot, form), at| declare(*slot, at) if form }
      list = [*declared.map(&:first), built_in("i"), built_in("n"), *last].join(", ")
      "__forceinline__ #{head}(#{list}) {\n#{declared.map(&:last).join}"
    end

    # A parameter's declaration in C++, and a line that completes it.
    def declare(parameter, type, at)
      is_output = at >= @inputs.size
      if parameter.raw?
        element = "#{"const " unless is_output}#{KernelParameter::NAMES[type]}"
        ["UInt64 _at#{at}, Int64 _size#{at}", "const Raw<#{element}> #{parameter.name}(_at#{at}, _size#{at});\n"]
      elsif is_output
        ["#{KernelParameter.computed(type)} _old#{at}", "#{parameter.name} = _old#{at};\n"]
      else
        ["#{KernelParameter.computed(type)} #{parameter.name}", ""]
      end
    end

    def declare_outputs(slots)
      slots.drop(@inputs.size).filter_map do |parameter, type|
        "#{KernelParameter.computed(type)}& #{parameter.name}" unless parameter.raw?
      end
    end

    # A parameter of the user's hides one of these.
    def built_in(word) = @parameters.any? { |parameter| parameter.name == word } ? "Int64" : "const Int64 #{word}"
  end
  private_constant :LoopKernel
end
