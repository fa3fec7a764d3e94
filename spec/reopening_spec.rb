# frozen_string_literal: true

RSpec.describe "A program that adds methods to the array classes" do
  include Scripts

  let(:classes) { [Gpuarr::NArray, *Gpuarr::NArray.subclasses.select { _1.name&.start_with?("Gpuarr::") }] }

  # The private and protected methods that gpuarr gives the array classes and their instances.
  let(:helpers) do
    ruby = Object.ancestors | Object.singleton_class.ancestors
    owners = classes.flat_map { _1.ancestors | _1.singleton_class.ancestors }.uniq - ruby
    owners.flat_map { _1.private_instance_methods(false) + _1.protected_instance_methods(false) }.uniq
  end

  it "meets no helper without two underscores, but for Ruby's hooks and Numo's own" do
    expect(helpers).to include(:__elements, :__operand, :__along, :__mixed, :__adopt, :__listed, :__filled?)
    expect(helpers.grep_v(/\A__/))
      .to contain_exactly(:initialize, :initialize_copy, :initialize_clone, :respond_to_missing?, :check_axis)
  end

  it "meets no such instance variable" do
    arrays = [Gpuarr::DFloat[1], Gpuarr::RObject[1], Gpuarr::Struct.new { int8 :x }[[1]]]
    expect(arrays.flat_map(&:instance_variables)).to all match(/\A@__/)
  end

  it "gets Numo's results after it takes every name that Numo lacks, and includes Enumerable" do
    numo = File.read("#{__dir__}/fixtures/conformance/numo-api.txt").split.map(&:to_sym) + Object.instance_methods
    added = classes.flat_map(&:public_instance_methods).uniq - numo
    expect(added).to include(:evaluate, :abs2, :softmax)

    # Ruby's own Complex#/ calls quo.
    taken = added - [:quo] + helpers.grep(/\A__/).map { _1[2..].to_sym }
    expect(output_of(<<~RUBY, "GPUARR_DEVICE" => "cpu")).to eq ""
      require #{"#{__dir__}/support/conformance_case".dump}
      [NArray, *NArray.subclasses].each do |type|
        type.include(Enumerable)
        [type, type.singleton_class].product(#{taken}) do |owner, name|
          owner.define_method(name) { |*| abort "\#{name} was called" }
        end
      end
      complaints = ConformanceCase.by_area.values.flatten.filter_map { _1.complaint(_1.outcome) }
      # Enumerable rightly answers where a class has no such method.
      complaints.grep_v(/want: .*NoMethodError/).each { puts _1 }
    RUBY
  end

  it "can include a class's Math module" do
    model = Class.new do
      include Gpuarr::SFloat::Math

      def measures(x) = [sqrt(x), hypot(x, 3), *frexp(x)]
    end
    expect(model.new.measures([4]).map(&:to_a)).to eq [[2], [5], [0.5], [3]]
  end
end
