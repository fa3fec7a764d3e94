# frozen_string_literal: true

module Programs
  # Runs lines of a program against one library, and keeps what the program reads.
  class Session
    Reading = Struct.new(:type, :shape, :elements, :error) do
      # Exact to the bit, but for the payload of a NaN, unless this reading comes with an error.
      def matched_by?(other)
        return false unless type == other.type && shape == other.shape

        elements.eql?(other.elements) || elements.zip(other.elements).all? do |want, got|
          error ? (want - got).abs <= error : want.eql?(got) || [want, got].all? { _1.is_a?(Float) && _1.nan? }
        end
      end

      def to_s = "#{type}#{shape} #{elements.first(60)}#{" ± #{error}" if error}"
    end

    # Makes a program run by itself, outside the specs.
    PRELUDE = <<~RUBY
      XM = Gpuarr
      def see(value) = p(value)
      def refuses = p((yield.then { :accepted } rescue :refused))
    RUBY

    attr_reader :readings

    def initialize(library)
      @readings = []
      singleton_class.const_set(:XM, library)
      @scope = instance_eval("binding", __FILE__, __LINE__)
    end

    def run(text) = @scope.eval(text, "program", 1)

    private

    def see(value)
      case value
      when Array then value.each { see(_1) }
      when Model::Estimate then record(value.type, value.shape, value.values, value.error)
      when Model::NArray then record(value.class, value.shape, value.values)
      when Gpuarr::NArray then record(value.class, value.shape, value.to_a.flatten)
      else record(nil, [], [value])
      end
    end

    def refuses
      yield
      see(:accepted)
    rescue Model::Unspecified, NameError
      raise
    rescue StandardError
      see(:refused)
    end

    def record(type, shape, elements, error = nil)
      @readings << Reading.new(shape.empty? ? "scalar" : type.name[/\w+\z/], shape, elements, error)
    end
  end
end
