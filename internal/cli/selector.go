package cli

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

var selectorOperators = map[selection.Operator]metav1.LabelSelectorOperator{
	selection.Equals:       metav1.LabelSelectorOpIn,
	selection.DoubleEquals: metav1.LabelSelectorOpIn,
	selection.In:           metav1.LabelSelectorOpIn,
	selection.NotEquals:    metav1.LabelSelectorOpNotIn,
	selection.NotIn:        metav1.LabelSelectorOpNotIn,
	selection.Exists:       metav1.LabelSelectorOpExists,
	selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
}

// parseLabelSelector turns the syntax of kubectl's --selector into the form that a spec has.
// metav1.ParseToLabelSelector refuses "a!=b", and drops one half of "a=b,a=c".
func parseLabelSelector(text string) (*metav1.LabelSelector, error) {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return nil, err
	}
	if len(requirements) == 0 {
		return nil, errors.New("the selector is empty: give a label, such as tier=shared")
	}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{}}
	for _, requirement := range requirements {
		key, values := requirement.Key(), requirement.Values().List()
		operator, isSupported := selectorOperators[requirement.Operator()]
		_, isRepeated := selector.MatchLabels[key]
		switch {
		case !isSupported:
			return nil, fmt.Errorf("%s compares numbers, which a selector in a spec can't do", requirement.String())
		case operator == metav1.LabelSelectorOpIn && len(values) == 1 && !isRepeated:
			selector.MatchLabels[key] = values[0]
		default:
			expression := metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: values}
			selector.MatchExpressions = append(selector.MatchExpressions, expression)
		}
	}
	return selector, nil
}
