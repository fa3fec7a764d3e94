# frozen_string_literal: true

require "stringio"

RSpec.describe "gpuarr and Numo" do
  # The alias changes the whole process, so each example has one of its own.
  def output_of(script, env = {})
    output, status = Open3.capture2e(env, *Scripts::RUBY, "-w", "-e", script)
    expect(status).to be_success, output
    output.lines(chomp: true)
  end

  describe 'require "gpuarr/numo"' do
    # Numo::Int16[1, -2] as the real Numo dumps it, with its bytes tagged US-ASCII.
    saved = "\x04\bU:\x10Numo::Int16[\ti\x06[\x06i\ai\x00I\"\t\x01\x00\xFE\xFF\x06:\x06EF".b
    untagged = saved.sub("I\"", "\"").delete_suffix("\x06:\x06EF")

    it "makes Numo mean Gpuarr, and satisfies later requires" do
      expect(output_of(<<~RUBY)).to eq(["[true, false, false, false]", '["0.11.2", true]'])
        require "gpuarr/numo"
        p [Numo.equal?(Gpuarr), require("numo/narray"), require("numo/narray/alt"), require("gpuarr")]
        p [Numo::NArray::VERSION, Numo::NArray.alternative?]
      RUBY
    end

    it "prints, saves and loads under Numo's names" do
      expect(output_of(<<~RUBY)).to eq(["Numo::Int16#shape=[2]", "[1, -2]", untagged.dump])
        require "gpuarr/numo"
        p Marshal.load(#{saved.dump}.b)
        puts Marshal.dump(Numo::Int16[1, -2]).dump
      RUBY
    end

    it "works after gpuarr has loaded" do
      expect(output_of(<<~RUBY)).to eq(["true", "Gpuarr::Int16#shape=[2]", "[1, -2]"])
        require "gpuarr"
        require "gpuarr/numo"
        p Numo.equal?(Gpuarr), Marshal.load(#{saved.dump}.b)
      RUBY
    end

    it "lets gems open the module, before and after" do
      expect(output_of(<<~RUBY)).to eq(["[2, 4]", "[Numo::Int8, true]"])
        require "gpuarr/version"
        module Numo; module Early; def self.type = Int8; end; end
        require "gpuarr/numo"
        module Numo; class NArray; def twice = self * 2; end; end
        p Numo::Int8[1, 2].twice.to_a, [Numo::Early.type, Gpuarr::VERSION.is_a?(String)]
      RUBY
    end

    it "gives way, without a warning, to a program's own definitions of what Numo lacks" do
      expect(output_of(<<~RUBY)).to eq(["[:own, :own, :own, Random, 4.0]", "Module", "5"])
        require "gpuarr/numo"
        class Numo::NArray; def unique = :own; end
        Numo::NArray.include(Module.new { def softmax = :own })
        def Numo.meshgrid = :own
        class Model; include Numo; def draw = Random.new(1).class; end
        a = Numo::DFloat.zeros(99)
        p [a.unique, a.softmax, Numo.meshgrid, Model.new.draw, a.scatter_add([1, 1], 2)[1]]
        module Numo; module Random; end; end
        p Numo::Random.class, Numo::RandomGenerator.new(5).seed
      RUBY
    end

    { 'require "numo/linalg"' => '"constant"', 'require "numo/linalg/autoloader"' => '"constant"', "" => "nil" }
      .each do |line, defined|
      it "has a Numo::Linalg that is defined as #{defined} after #{line.inspect}, and works" do
        expect(output_of(<<~RUBY, "GPUARR_DEVICE" => "cpu")).to eq([defined, "2.0", "true"])
          require "gpuarr/numo"
          #{line}
          p defined?(Numo::Linalg), Gpuarr::Linalg.det([[2]]), Numo::Linalg::VERSION >= "0.1.4"
        RUBY
      end
    end

    %w[function linalg loader version use/atlas use/lapack use/mkl use/openblas].each do |path|
      it "loads its own Numo::Linalg for numo/linalg/#{path}" do
        expect(output_of(<<~RUBY, "GPUARR_DEVICE" => "cpu")).to eq(['"constant"', "2.0"])
          require "gpuarr/numo"
          require "numo/linalg/#{path}"
          p defined?(Numo::Linalg), Numo::Linalg.sqrtm([[4]])[0].real
        RUBY
      end
    end

    it "fills a Numo::Linalg that a gem opened first" do
      expect(output_of(<<~RUBY, "GPUARR_DEVICE" => "cpu")).to eq(["2.0", "1", "true"])
        require "gpuarr/numo"
        module Numo; module Linalg; OWN = 1; end; end
        require "numo/linalg"
        p Numo::Linalg.det([[2]]), Numo::Linalg::OWN, Numo::Linalg::LapackError < StandardError
      RUBY
    end

    it "leaves common names to the program" do
      expect(output_of(<<~RUBY)).to eq(["[[[1], [2]], [1.0, 2.0], [0.0, 0.5, 1.0], 2.0, [3], nil]", "[1, 2]"])
        require "gpuarr/numo"
        include Numo
        module Numo::Random; end
        class Parser; ONE = 1; end
        module Options; TWO = 2; end
        %i[stack spacing].each { |name| NArray.define_singleton_method(name) { :own } }
        %i[join reset restore variables].each { |name| NArray.define_method(name) { :own } }
        p [NArray.vstack([1, 2]).to_a, NArray.concatenate([Int8[1], 2.0]).to_a, DFloat.linspace(0, 1, 3).to_a,
           DFloat[1, 3].cov, Marshal.load(Marshal.dump(Int8[3])).to_a, NArray.srand]
        p [Parser::ONE, Options::TWO]
      RUBY
    end

    it "refuses when the real Numo is loaded" do
      expect(output_of(<<~RUBY)).to match([/real Numo::NArray is already loaded/, "nil"])
        module Numo; class NArray; end; end
        begin; require "gpuarr/numo"; rescue LoadError => e; puts e.message; end
        p defined?(Gpuarr)
      RUBY
    end
  end

  describe "a Numo array on the left" do
    # What Numo's operators do with an operand of another class. Numo too opens NArray again after its classes.
    numo = <<~RUBY
      module Numo
        class NArray; end
        class RObject < NArray
          UPCAST = { Integer => self }.freeze
          def -(other) = other.is_a?(Symbol) ? other : UPCAST[other.class].cast(self) - other
        end
        class NArray; end
      end
    RUBY
    { "before" => "#{numo}require 'gpuarr'", "after" => "require 'gpuarr'\n#{numo}" }.each do |order, start|
      it "gets the operand as Numo's, if Numo is loaded #{order} gpuarr" do
        expect(output_of(<<~RUBY)).to eq([":converted", "[[Integer], true, nil]"])
          #{start}
          p Numo::RObject.new - Class.new(Gpuarr::Int8) { def to_numo = :converted }[1]
          p Numo::RObject::UPCAST.then { [_1.keys, Ractor.shareable?(_1), _1[String]] }
        RUBY
      end
    end
  end

  describe "side by side" do
    # Arrays cross through the Marshal payload, so this much of Numo stands in for it. Like Numo's arrays, a
    # Mutex wraps native data, which is what the binding looks for.
    before do
      base = Class.new(Mutex) do
        attr_reader :marshal_dump

        def marshal_load(payload) = @marshal_dump = payload
        def shape = marshal_dump[1]
        def empty? = false
        def to_a = raise("elements must not cross one by one")
      end
      stub_const("Numo::NArray", base)
      %w[Bit Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64 SFloat DFloat SComplex DComplex RObject].each do |name|
        stub_const("Numo::#{name}", Class.new(base))
      end
    end

    let(:theirs) { Gpuarr::Int16[[1, 2], [3, 4]].transpose.to_numo }

    it "copies to Numo's class of the same name, and half floats to SFloat" do
      expect([theirs.class, theirs.marshal_dump]).to eq([Numo::Int16, [1, [2, 2], 0, [1, 3, 2, 4].pack("s*")]])
      expect(Gpuarr::HFloat[1.5].to_numo).to be_a(Numo::SFloat)
    end

    it "has Numo make an empty array without filling it" do
      stub_const("Numo::Bit", Struct.new(:shape))

      expect(Gpuarr::Bit.zeros(0, 5).to_numo).to eq(Numo::Bit.new([0, 5]))
    end

    it "casts Numo's arrays" do
      expect(Gpuarr::NArray.cast(theirs)).to be_a(Gpuarr::Int16).and eq(Gpuarr::Int16[[1, 3], [2, 4]])
      expect(Gpuarr::DFloat.cast(theirs).to_a).to eq([[1.0, 3.0], [2.0, 4.0]])
      expect(Gpuarr::NArray.cast(Gpuarr::RObject[:a].to_numo).to_a).to eq([:a])
    end

    it "saves and transforms them" do
      expect(Gpuarr.load(Gpuarr.save(StringIO.new, theirs).tap(&:rewind)).to_a).to eq([[1, 3], [2, 4]])
      expect(Gpuarr::FFT.fft(theirs).to_a).to eq([[4, -2], [6, -2]])
    end

    it "takes them as operands, indices and parts" do
      ours = Gpuarr::Int8[10, 20]
      expect(ours + theirs).to be_a(Gpuarr::Int16).and eq(Gpuarr::Int16[[11, 23], [12, 24]])
      expect(ours.dot(theirs).to_a).to eq([50, 110])
      expect(Gpuarr::Int8[5..9][theirs].to_a).to eq([[6, 8], [7, 9]])
      expect(Gpuarr::NArray.vstack([ours, theirs]).to_a).to eq([[10, 20], [1, 3], [2, 4]])
    end
  end
end
